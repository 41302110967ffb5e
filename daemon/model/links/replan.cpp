#include "daemon/model/links/replan.hpp"

#include "common/text/text.hpp"

namespace gcipu {
namespace {

/// Finds each NIC that the kernel has renamed, and that the settings now call by its new name.
Renames adopted_names(const State& state, const Settings& settings, const KernelView& kernel) {
  Renames renames;
  for (const auto& [name, nic] : match_nics(state.links, kernel)) {
    const LinkPlan* link = state.links.plan.find(name);
    if (link == nullptr || nic->name == name) continue;
    if (link->role == LinkRole::management ? nic->name == settings.mgmt
                                           : contains(settings.rnic, nic->name)) {
      renames[name] = nic->name;
    }
  }
  // A name can be taken only if its holder is giving it up.
  const auto is_blocked = [&](const auto& entry) {
    return state.links.plan.find(entry.second) != nullptr && !renames.contains(entry.second);
  };
  while (const auto* blocked = find_where(renames, is_blocked))
    renames.erase(std::string(blocked->first));
  return renames;
}

/// Finds the links on which a job could be running. Leaving a link that never served is the way
/// back from a slip, and needs no consent.
std::set<std::string> working_links(const State& state, const Plan& wanted,
                                    const KernelView& kernel) {
  const auto nics = match_nics(state.links, kernel);
  std::set<std::string> working;
  for (const auto& [link, bindings] : state.bindings) {
    const auto* nic = find_value(nics, link);
    const bool is_dead = nic == nullptr || !state.links.hardware.contains(link) ||
                         (link == state.links.plan.management().name && !(*nic)->carrier);
    if (is_dead && wanted.find(link) == nullptr) continue;
    if (std::ranges::any_of(bindings, [](const auto& entry) { return entry.second.kept; }))
      working.insert(link);
  }
  return working;
}

void refuse_unknown_links(const Plan& active, const Plan& wanted,
                          const std::set<std::string>& working, const KernelView& kernel) {
  std::vector<std::string> leaving;
  for (const std::string& name : working) {
    if (wanted.find(name) == nullptr) leaving.push_back(name);
  }
  for (const LinkPlan& link : wanted.links) {
    if (leaving.empty() || active.find(link.name) != nullptr || kernel.find(link.name) != nullptr)
      continue;
    throw UnknownLink(
        ErrorKind::bad_settings, "this host has no link named " + link.name,
        fmt::format("if you meant {}, correct the settings; `ip link` lists the links",
                    nearest_word(link.name, leaving)));
  }
}

/// Numbers are kept when a link leaves, so they can run past the count.
void require_units(const State& state, const Settings& settings) {
  const int highest =
      std::max(settings.unit_count(), state.units.empty() ? 0 : state.units.back().number);
  const auto require = [&](const char* key, int number) {
    if (number <= highest) return;
    throw Error(ErrorKind::bad_settings,
                fmt::format("\"{}\" in the settings names unit {}", key, number),
                fmt::format("give a unit from 1 to {}", highest));
  };
  if (settings.has_pod()) require("master_unit", settings.master_unit);
  for (const Pin& pin : settings.units) require("units", pin.unit);
}

/// The parts of one kind of pod mean nothing in the other, and forgetting them would lose leases.
void refuse_other_fabric(const State& state, const Settings& settings) {
  const api::FabricKind stored = state.links.plan.fabric;
  if (stored == settings.fabric ||
      std::ranges::none_of(state.units, [](const Unit& unit) { return unit.bmc || unit.gateway; }))
    return;
  throw Error(
      ErrorKind::bad_settings,
      fmt::format("the settings are for {}, but this host has served a {} one",
                  settings.has_pod() ? fmt::format("a {} pod", name_of(settings.fabric)) : "no pod",
                  name_of(stored)),
      "correct \"fabric\"; if the host has moved to another pod, run `direct-attach-setup "
      "uninstall` first, or stop the service and move state.json and its .bak away");
}

/// With no stored plan, a link that has its address and a carrier may be in the middle of a job.
Proposal propose_first(const Settings& settings, const KernelView& kernel) {
  const Plan in_place = plan_in_place(settings, kernel);
  const Plan wanted = make_plan(settings, in_place);
  Plan harmless = wanted;
  std::set<std::string> working;
  for (LinkPlan& link : harmless.links) {
    const LinkPlan* found = in_place.find(link.name);
    if (found == nullptr || !kernel.find(link.name)->carrier) continue;
    link.mtu = found->mtu;
    working.insert(link.name);
  }
  return {{}, wanted, harmless, disruptions(harmless, wanted, working)};
}

}  // namespace

Proposal propose(State state, const Settings& settings, const KernelView& kernel) {
  refuse_other_fabric(state, settings);
  require_units(state, settings);
  if (state.links.plan.links.empty()) return propose_first(settings, kernel);

  const Renames renames = adopted_names(state, settings, kernel);
  rename_links(state, renames);
  const Plan& active = state.links.plan;
  const Plan wanted = make_plan(settings, active);
  const auto working = working_links(state, wanted, kernel);
  refuse_unknown_links(active, wanted, working, kernel);
  auto changes = disruptions(active, wanted, working);
  if (state.maintenance && changes.empty() && wanted != active)
    changes.emplace_back("the links change while firmware is written");
  return {renames, state.maintenance ? active : wanted, changes.empty() ? wanted : active, changes};
}

void rename_links(State& state, const Renames& renames) {
  const auto rename = [&](std::string& name) {
    if (const std::string* fresh = find_value(renames, name)) name = *fresh;
  };
  // Nodes are moved, not their values, because a served link's pool refers to its bindings.
  const auto rekey = [&](auto& map) {
    auto before = std::exchange(map, {});
    for (const auto& [name, fresh] : renames) {
      auto node = before.extract(name);
      if (node) node.key() = fresh;
      map.insert(std::move(node));
    }
    map.merge(before);
  };
  rekey(state.links.hardware);
  rekey(state.bindings);
  for (std::string name : std::exchange(state.swept, {})) {
    rename(name);
    state.swept.insert(name);
  }
  for (LinkPlan& link : state.links.plan.links) rename(link.name);
  for (RetiringAddress& old : state.links.retiring) rename(old.link);
  for (auto& [mac, device] : state.devices) rename(device.identity.cable);
  for (Pin& pin : state.pins) rename(pin.link);
  for (Unit& unit : state.units) {
    rename(unit.link);
    rename(unit.home_link);
  }
}

void adopt_plan(State& state, const Plan& plan) {
  const Plan old = std::exchange(state.links.plan, plan);
  for (const LinkPlan& before : old.links) {
    const LinkPlan* after = plan.find(before.name);
    for (const Prefix& address : before.addresses)
      state.links.retiring.push_back({before.name, address});
    if (after == nullptr || after->addresses != before.addresses) state.swept.erase(before.name);
  }
  // What an observer finds on a link is the site's, and it removes nothing of ours either.
  if (old.role == HostRole::observer || plan.role == HostRole::observer)
    state.links.retiring.clear();
  if (old.fabric != plan.fabric) state.units.clear();
  std::erase_if(state.links.retiring, [&](const RetiringAddress& retiring) {
    const LinkPlan* link = plan.find(retiring.link);
    return link != nullptr && contains(link->addresses, retiring.address);
  });

  // The devices on a shared cable are the same ones, whichever port it is moved to.
  auto before = std::exchange(state.bindings, {});
  if (plan.links.empty()) {
    state.devices.clear();
    return state.rnics.clear();
  }
  for (const LinkPlan& link : old.links) {
    const LinkPlan* after =
        link.role == LinkRole::management ? &plan.management() : plan.find(link.name);
    if (link.role == LinkRole::rdma && old.is_switched() && plan.is_switched())
      after = &plan.links.back();
    auto node = before.extract(link.name);
    if (!node || after == nullptr || after->role != link.role) continue;
    node.key() = after->name;
    state.bindings.insert(std::move(node));
  }
}

}  // namespace gcipu
