#pragma once

#include "ctl/ops/install/answers.hpp"

// Each step looks before it acts, so a second run changes nothing and an interrupted one resumes.
namespace gcipu {

/// Asks the questions, and brings the service up. If it fails, the host is left as it was.
void set_up_host(Session& session);
/// Does the same from a backup, on a host that has no pod.
void restore_host(Session& session);
/// The part of those two that changes the host.
void apply_answers(Session& session, const Host& host, Answers answers);
/// Throws Error if a flag asks for a service that the host does not have.
void require_services(const HostFlags& flags);
/// Offers the machines the host's time, and a place for their logs. It may change the settings.
void offer_services(Session& session, const Host& host, Json& settings);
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

// These are for a switched pod.
/// Waits for the BMCs and the gateways, wherever they belong. It names what is missing, and goes
/// on.
void scan_racks(Session& session);
/// With the admin's word, lets the parts that have no pin be sent a password.
void admit_parts(Session& session);
/// Lights the locator of each machine that has no slot, and asks which slot that is.
void walk_racks(Session& session);
/// Finds the gateway of each BMC whose serial no gateway names.
void pair_gateways_by_power(Session& session);
/// Waits for the parts to reach their slots' addresses. It names what is missing, and goes on.
void wait_for_racks(Session& session);
/// Does what set_up_vipu() does with the controller on this host, or adopts the cluster there.
void set_up_host_vipu(Session& session);

/// Gives the units back to jobs, and tries those that have been written or are new.
void return_to_service(Session& session);
/// Gives the units back to jobs. Tells Graphcore's clients on an observer, and Node Feature
/// Discovery, about the pod.
void describe_to_schedulers(Session& session);
/// Ends the install of a host that has only PCIe IPUs.
void show_cards(Session& session);

/// For a dry run: says what the BMCs and V-IPU would need, and changes nothing.
void foresee_pod(Session& session);
void back_up(Session& session);
void show_pod(Session& session);
void uninstall(Session& session);
/// Adds the machines of a DHCP server's file, or of a CSV, to the settings.
void import_file(Session& session);

/// Throws Error while the maintenance lock is held.
void refuse_if_locked();

}  // namespace gcipu
