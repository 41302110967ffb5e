#include <algorithm>

#include "common/names.hpp"
#include "common/text.hpp"
#include "ctl/setup/steps.hpp"
#include "ctl/survey/service.hpp"
#include "ctl/system/interrupt.hpp"
#include "ctl/system/peek.hpp"
#include "ctl/views/views.hpp"

namespace gcipu {
namespace {

/// The settings may have been edited since the last install.
void add_present_addresses(Snapshot& snapshot) {
  try {
    for (const auto& [name, addresses] : check_plan(peek(default_settings_path)).addresses) {
      if (auto link = snapshot.links.find(name); link != snapshot.links.end()) {
        link->second.ours.insert(addresses.begin(), addresses.end());
      }
    }
  } catch (const Error&) {
    return;
  }
}

Words describe(const Snapshot& snapshot) {
  Words parts;
  if (snapshot.service && snapshot.service->vendors)
    parts.emplace_back("put the vendor's service back");
  if (snapshot.service && !snapshot.service->active)
    parts.emplace_back("stop gc-ipu-network.service");
  for (const auto& [name, link] : snapshot.links) parts.push_back("hand back " + name);
  for (const auto& [path, entry] : snapshot.paths) {
    const bool was_absent = entry.kind == Snapshot::Entry::Kind::absent;
    if (was_absent ? exists(path) : entry.kind != Snapshot::Entry::Kind::folder) {
      parts.push_back((was_absent ? "remove " : "restore ") + path);
    }
  }
  for (const std::string& user : snapshot.members)
    parts.push_back(fmt::format("take {} out of {}", user, admin_group));
  if (!snapshot.nat_rules.empty())
    parts.push_back("add back " + counted(snapshot.nat_rules.size(), "NAT rule"));
  for (const Opening& opening : snapshot.openings)
    parts.push_back(fmt::format("take back `{}`", opening.command()));
  return parts;
}

}  // namespace

void uninstall(Session& session) {
  auto snapshot = Receipt::read();
  if (!snapshot)
    return session.console.say("direct-attach-setup has installed nothing on this host.");
  refuse_if_locked();
  add_present_addresses(*snapshot);
  Changes changes;
  for (const std::string& part : describe(*snapshot)) changes.push_back({part, [](Receipt&) {}});
  session.announce(changes);

  const auto status = daemon_status();
  // With no daemon to ask, the addresses that it left may still carry a job.
  const bool may_work = !status || std::ranges::any_of(status->units, [](const api::Unit& unit) {
    return is_up(unit.rnic);
  });
  const Words disruptions = may_work ? Words{"the host gives up its network to the pod"} : Words();
  if (session.options.dry_run) return session.list_disruptions(disruptions);
  session.require_consent(disruptions);
  if (!may_work) session.ask_to_go_on();
  refuse_if_locked();
  for (const Change& change : changes) session.make(change);
  ignore_interrupts();
  restore(*snapshot, /*allow_disruption=*/true);
  Receipt::remove();
  session.console.say("Done. The logs, and any packages that were installed, are kept.",
                      Tone::good);
}

}  // namespace gcipu
