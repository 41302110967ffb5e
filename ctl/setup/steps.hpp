#pragma once

#include "ctl/setup/session.hpp"

// Each step looks before it acts, so a second run changes nothing and a broken one resumes.
namespace gcipu {

/// Asks, and brings the service up. If it fails, the host is left as it was.
void set_up_host(Session& session);
/// Powers on a machine that pair_parts turned off and was then kept from turning on.
void restore_power(Session& session);
/// Waits for every part of every machine.
void scan_pod(Session& session);
/// Joins the parts that the daemon could not, by asking the machines, and tells the daemon.
void pair_parts(Session& session);
/// From agents to a tested cluster, a partition, and the file that Poplar reads.
void set_up_vipu(Session& session);
void show_pod(Session& session);

void uninstall(Session& session);

}  // namespace gcipu
