#pragma once

#include "ctl/setup/session.hpp"
#include "ctl/terminal/command_line.hpp"

// Each step looks before it acts, so a second run changes nothing and an interrupted one resumes.
namespace gcipu {

/// Asks the questions, and brings the service up. If it fails, the host is left as it was.
void set_up_host(Session& session);
/// Adds the rules that the pod needs to firewalld or ufw, and removes ours that it no longer needs.
void open_firewall(Session& session, const Settings& settings, bool forwards);
/// Powers on a machine that an interrupted pair_parts() has left off.
void restore_power(Session& session);
/// Waits for every part of every machine.
void scan_pod(Session& session);
/// On a terminal, asks again for a password that the gateways refuse.
void check_gateway_password(Session& session);
/// Asks the machines which parts belong together, where the daemon could not tell.
void pair_parts(Session& session);
/// Brings the machines up to the release in use, with consent.
void upgrade_pod(Session& session);
/// Finishes an upgrade that was cut short, since a machine that is being written delays the scan.
void resume_upgrade(Session& session);
/// Makes the agents, a tested cluster and a partition, and writes the file that Poplar reads.
void set_up_vipu(Session& session);
void show_pod(Session& session);
void uninstall(Session& session);

/// Throws Error while the maintenance lock is held.
void refuse_if_locked();

Tool direct_attach_setup();

}  // namespace gcipu
