#include "common/files/peek.hpp"
#include "common/settings/credentials.hpp"
#include "common/text/text.hpp"
#include "ctl/base/system/interrupt.hpp"
#include "ctl/host/survey/service.hpp"
#include "ctl/ops/install/steps.hpp"
#include "ctl/vipu/partitions.hpp"

namespace gcipu {
namespace {

/// The settings may have been edited since the install, so their addresses count as ours too.
void add_present_addresses(Snapshot& snapshot) try {
  auto present = check_plan(peek(default_settings_path)).addresses;
  for (Snapshot::Link& link : snapshot.links) append(link.ours, present[link.name]);
} catch (const Error&) {
  return;
}

/// A machine's own password may be written nowhere else.
bool may_have_own_passwords() try {
  Credentials credentials = load_credentials(default_credentials_path);
  credentials.shared = {};
  return !credentials.passwords().empty();
} catch (const Error&) {
  return true;
}

/// This holds for an observer, and for a host whose addresses and DHCP server are the site's own.
bool leaves_network_running(const Snapshot& snapshot, const std::optional<api::Status>& status) {
  if (snapshot.links.empty())
    return !status || status->role == api::HostRole::observer || status->units.empty();
  return !snapshot.dhcp_servers.empty() &&
         std::ranges::all_of(snapshot.links, [](const Snapshot::Link& link) {
           return std::ranges::all_of(
               link.ours, [&](const Prefix& own) { return contains(link.addresses, own); });
         });
}

/// These changes only describe what restore() does.
Changes describe_undoing(const Snapshot& snapshot) {
  Changes changes;
  const auto& service = snapshot.service;
  if (service && service->vendors) changes.push_back({"put the vendor's service back"});
  if (service && !service->active) changes.push_back({"stop gc-ipu-network.service"});
  for (const Snapshot::DhcpServer& server : snapshot.dhcp_servers)
    changes.push_back({fmt::format("start {} again", server.unit)});
  for (const Snapshot::Link& link : snapshot.links) changes.push_back({"hand back " + link.name});
  for (const Snapshot::Path& entry : snapshot.paths) {
    const bool was_absent = entry.kind == PathKind::absent;
    if (was_absent ? exists(entry.path) : entry.kind != PathKind::folder)
      changes.push_back({(was_absent ? "remove " : "restore ") + entry.path});
  }
  for (const std::string& user : snapshot.members)
    changes.push_back({fmt::format("take {} out of {}", user, admin_group)});
  if (!snapshot.nat_rules.empty())
    changes.push_back({"add back " + counted(snapshot.nat_rules.size(), "NAT rule")});
  for (const Opening& opening : snapshot.openings)
    changes.push_back({fmt::format("take back `{}`", opening.command())});
  return changes;
}

/// Nothing would ever do that once the service has gone.
void give_machines_back(Session& session) try {
  Partitions partitions{Rack(session.site)};
  partitions.lock();
  reach_controller(Rack(session.site)).give_all_back();
} catch (const Error& error) {
  check_interrupt();
  session.console.report(fmt::format("partitions named {}* may be left", reserved_prefix), error);
}

}  // namespace

void uninstall(Session& session) {
  auto snapshot = Receipt::read();
  if (!snapshot)
    return session.console.say("direct-attach-setup has installed nothing on this host.");
  refuse_if_locked();
  add_present_addresses(*snapshot);
  snapshot->add_history();
  const bool keeps_passwords = may_have_own_passwords();
  if (keeps_passwords)
    std::erase_if(snapshot->paths, [](auto& one) { return one.path == default_credentials_path; });
  const Changes changes = describe_undoing(*snapshot);
  session.announce(changes);
  if (keeps_passwords)
    session.console.warn(fmt::format("{} stays, since it may have the machines' own passwords.",
                                     default_credentials_path));

  const auto status = daemon_status();
  // With no daemon to ask, the addresses that it left may still carry a job.
  const bool may_work =
      !leaves_network_running(*snapshot, status) &&
      (!status || std::ranges::any_of(status->units, api::is_up, &api::Unit::rnic));
  if (may_work) {
    const Words disruptions{"the host gives up its network to the pod"};
    session.note_disruptions(disruptions);
    session.guard.clear({.task = "uninstall",
                         .units = numbers_of(status.value_or(api::Status{}).units),
                         .effects = disruptions});
  }
  if (session.options.consent.dry_run) return;
  if (!may_work) session.ask_to_go_on();
  refuse_if_locked();
  if (status && status->role == api::HostRole::manager && has_vipu(*status))
    give_machines_back(session);
  for (const Change& change : changes) session.make(change);
  ignore_interrupts();
  // It would tell the admin that the daemon is down.
  run({{"systemctl", "stop", "gc-ipu-network-notify.path", "gc-ipu-network-notify.service"}});
  restore(*snapshot, /*allow_disruption=*/true);
  Receipt::remove();
  session.console.say("Done. The logs, and any packages that were installed, are kept.",
                      Tone::good);
}

}  // namespace gcipu
