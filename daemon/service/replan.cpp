#include "daemon/service/replan.hpp"

#include <algorithm>
#include <utility>

#include "common/containers.hpp"
#include "common/text.hpp"

namespace gcipu {
namespace {

using Renames = std::map<std::string, std::string>;

/// Old name -> new, for each device that the kernel has renamed and the settings now call so.
Renames adopted_names(const State& state, const Settings& settings, const KernelView& kernel) {
  Renames renames;
  for (const auto& [name, device] : match_devices(state.links, kernel)) {
    const LinkPlan* link = state.links.plan.find(name);
    if (link == nullptr || device->name == name) continue;
    if (link->role == LinkRole::management ? device->name == settings.mgmt
                                           : contains(settings.rnic, device->name)) {
      renames[name] = device->name;
    }
  }
  // A name can be taken only if its holder is giving it up.
  const auto is_blocked = [&](const auto& entry) {
    return state.links.plan.find(entry.second) != nullptr && !renames.contains(entry.second);
  };
  while (const auto* blocked = find_where(renames, is_blocked)) {
    renames.erase(std::string(blocked->first));
  }
  return renames;
}

void rename_links(State& state, const Renames& renames) {
  const auto rename = [&](std::string& name) {
    if (const std::string* fresh = find_value(renames, name)) name = *fresh;
  };
  const auto rekey = [&](auto& map) {
    for (auto& [key, value] : std::exchange(map, {})) {
      std::string name = key;
      rename(name);
      if (name != key || !map.contains(name)) map[name] = std::move(value);
    }
  };
  rekey(state.links.hardware);
  rekey(state.bindings);
  for (std::string name : std::exchange(state.swept, {})) {
    rename(name);
    state.swept.insert(name);
  }
  for (LinkPlan& link : state.links.plan.links) rename(link.name);
  for (RetiringAddress& old : state.links.retiring) rename(old.link);
  for (auto& [mac, device] : state.devices) rename(device.cable);
  for (Pin& pin : state.pins) rename(pin.link);
  for (Unit& unit : state.roster) {
    rename(unit.link);
    rename(unit.home_link);
  }
}

void adopt_plan(State& state, const Plan& plan) {
  const Plan old = std::exchange(state.links.plan, plan);
  for (const LinkPlan& before : old.links) {
    const LinkPlan* after = plan.find(before.name);
    for (const Prefix& address : before.addresses) {
      state.links.retiring.push_back({before.name, address});
    }
    if (after == nullptr || after->addresses != before.addresses) state.swept.erase(before.name);
  }
  std::erase_if(state.links.retiring, [&](const RetiringAddress& retiring) {
    const LinkPlan* link = plan.find(retiring.link);
    return link != nullptr && contains(link->addresses, retiring.address);
  });

  // The daisy chain's devices are the same ones, whichever port its cable is moved to.
  auto before = std::exchange(state.bindings, {});
  for (const LinkPlan& link : old.links) {
    const LinkPlan* after =
        link.role == LinkRole::management ? &plan.management() : plan.find(link.name);
    if (after != nullptr && after->role == link.role) {
      state.bindings[after->name] = std::move(before[link.name]);
    }
  }
}

/// With no stored plan, a link that has its address and a carrier may be in the middle of a job.
std::vector<std::string> plan_first(State& state, const Settings& settings,
                                    const KernelView& kernel, bool allow_disruption) {
  const Plan in_place = plan_in_place(settings, kernel);
  const Plan wanted = make_plan(settings, in_place);
  Plan active = wanted;
  std::set<std::string> working;
  for (LinkPlan& link : active.links) {
    const LinkPlan* found = in_place.find(link.name);
    if (allow_disruption || found == nullptr || !kernel.find(link.name)->carrier) continue;
    link.mtu = found->mtu;
    working.insert(link.name);
  }
  adopt_plan(state, active);
  return disruptions(active, wanted, working);
}

/// Those on which a job could be running. Leaving a link that never served is the way back from a
/// slip, and needs no consent.
std::set<std::string> working_links(const State& state, const Plan& wanted,
                                    const KernelView& kernel) {
  const auto devices = match_devices(state.links, kernel);
  std::set<std::string> working;
  for (const auto& [link, bindings] : state.bindings) {
    const auto* device = find_value(devices, link);
    const bool is_dead = device == nullptr || !state.links.hardware.contains(link) ||
                         (link == state.links.plan.management().name && !(*device)->carrier);
    if (is_dead && wanted.find(link) == nullptr) continue;
    if (std::ranges::any_of(bindings, [](const auto& entry) { return entry.second.kept; })) {
      working.insert(link);
    }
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
  const int highest = std::max(static_cast<int>(settings.rnic.size()),
                               state.roster.empty() ? 0 : state.roster.back().number);
  const auto require = [&](const char* key, int number) {
    if (number <= highest) return;
    throw Error(ErrorKind::bad_settings,
                fmt::format("\"{}\" in the settings names unit {}", key, number),
                fmt::format("give a unit from 1 to {}", highest));
  };
  require("master_unit", settings.master_unit);
  for (const Pin& pin : settings.units) require("units", pin.unit);
}

}  // namespace

std::set<Ipv4> serving_addresses(const State& state) {
  std::set<Ipv4> addresses;
  for (const auto& [link, bindings] : state.bindings) {
    for (const auto& [mac, binding] : bindings) {
      if (binding.kept) addresses.insert(binding.server);
    }
  }
  return addresses;
}

std::vector<std::string> replan(State& state, const Settings& settings, const KernelView& kernel,
                                bool allow_disruption) {
  require_units(state, settings);
  if (state.links.plan.links.empty()) return plan_first(state, settings, kernel, allow_disruption);
  State next = state;
  rename_links(next, adopted_names(next, settings, kernel));
  const Plan wanted = make_plan(settings, next.links.plan);
  const auto working = working_links(next, wanted, kernel);
  refuse_unknown_links(next.links.plan, wanted, working, kernel);
  auto pending = disruptions(next.links.plan, wanted, working);
  if (allow_disruption && !next.maintenance) pending.clear();
  if (next.maintenance && pending.empty() && wanted != next.links.plan)
    pending.emplace_back("the links change while firmware is written");
  if (pending.empty()) adopt_plan(next, wanted);
  state = std::move(next);
  return pending;
}

bool depends_on(const dhcp::Binding& binding, const Prefix& old, const LinkPlan& link) {
  if (!old.contains(binding.address)) return false;
  return std::ranges::none_of(link.addresses, [&](const Prefix& slice) {
    return slice.contains_host(binding.address) && slice.address == binding.server;
  });
}

void fill_pin(Pin& pin, const Pin& from) {
  if (pin.serial.empty()) pin.serial = from.serial;
  if (!pin.bmc_mac) pin.bmc_mac = from.bmc_mac;
  if (!pin.gateway_mac) pin.gateway_mac = from.gateway_mac;
  if (pin.link.empty()) pin.link = from.link;
}

std::vector<Pin> pins_in_force(const Settings& settings, const State& state) {
  std::vector<Pin> pins = settings.units;
  for (Pin assigned : state.pins) {
    for (const Pin& given : settings.units) assigned.yield_to(given);
    Pin* same = find_where(pins, [&](const Pin& pin) { return pin.unit == assigned.unit; });
    fill_pin(same != nullptr ? *same : pins.emplace_back(Pin{.unit = assigned.unit}), assigned);
  }
  return pins;
}

dhcp::Policy policy_for(const LinkPlan& link, const Settings& settings, const State& state) {
  dhcp::Policy policy{
      .slices = link.addresses, .one_per_cable = link.role == LinkRole::rdma, .mtu = link.mtu};
  for (const RetiringAddress& old : state.links.retiring) {
    (old.link == link.name ? policy.retiring : policy.excluded).push_back(old.address);
  }
  if (policy.one_per_cable) return policy;

  // While a change of subnet is pending, the settings name servers that machines cannot reach.
  for (const Ipv4 server : settings.ntp_servers) {
    const auto reaches = [&](const Prefix& slice) { return slice.contains(server); };
    if (std::ranges::any_of(link.addresses, reaches)) policy.ntp_servers.push_back(server);
  }
  for (const auto& [mac, device] : state.devices) {
    if (device.role != Role::unknown) policy.identified.insert(mac);
  }
  const auto parts =
      std::ranges::count_if(state.devices, [](const auto& entry) { return entry.second.admitted; });
  const auto lacking = std::max<ptrdiff_t>(2 * std::ssize(state.roster) - parts, 0);
  policy.lacks_parts = lacking > 0;
  // Two more, for a machine that is to replace another.
  policy.spare = static_cast<size_t>(lacking) + 2;
  for (const Unit& unit : state.roster) {
    for (const auto& bequest : {unit.bmc_bequest, unit.gateway_bequest}) {
      if (bequest) policy.reserved.insert(*bequest);
    }
  }
  for (const Pin& pin : pins_in_force(settings, state)) {
    for (const auto& mac : {pin.bmc_mac, pin.gateway_mac}) {
      if (mac) policy.pinned.insert(*mac);
    }
  }
  return policy;
}

}  // namespace gcipu
