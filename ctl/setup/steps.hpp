#pragma once

#include "ctl/setup/session.hpp"

// Each step looks before it acts, so a second run changes nothing and a broken one resumes.
namespace gcipu {

/// Asks, and brings the service up. If it fails, the host is left as it was.
void set_up_host(Session& session);
Change writing_of_credentials(const std::string& text);
/// Offers firewalld or ufw the rules that the pod needs, and takes back those that it needs no
/// more.
void open_firewall(Session& session, const Settings& settings, bool forwards);
/// Powers on a machine that pair_parts turned off and was then kept from turning on.
void restore_power(Session& session);
/// Waits for every part of every machine.
void scan_pod(Session& session);
/// On a terminal, asks again for a password that the gateways refuse.
void check_gateway_password(Session& session);
/// Joins the parts that the daemon could not, by asking the machines, and tells the daemon.
void pair_parts(Session& session);
/// Brings the machines up to the release in use, with consent.
void upgrade_pod(Session& session);
/// The same, if one was cut short: a machine that is being written would hold up the scan.
void resume_upgrade(Session& session);
/// Throws Error while the maintenance lock is held.
void refuse_if_locked();
/// From agents to a tested cluster, a partition, and the file that Poplar reads.
void set_up_vipu(Session& session);
void show_pod(Session& session);

void uninstall(Session& session);

}  // namespace gcipu
