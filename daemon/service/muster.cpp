#include "daemon/service/muster.hpp"

#include "common/containers.hpp"

namespace gcipu {
namespace {

void follow_bindings(Devices& devices, const dhcp::Bindings& bindings,
                     const std::function<bool(const Mac&)>& is_alive) {
  std::erase_if(devices, [&](const auto& entry) { return !bindings.contains(entry.first); });
  for (const auto& [mac, binding] : bindings) {
    if (binding.state == dhcp::LeaseState::offered) continue;
    Device& device = devices[mac];
    if (!is_alive(mac)) {
      device.state = PartState::down;
    } else if (device.state == PartState::down || device.address != binding.address) {
      device.state = PartState::booting;
    }
    device.address = binding.address;
  }
}

/// The new part moves when it next asks for a lease.
void hand_over(std::optional<Ipv4>& bequest, const std::optional<Member>& heir,
               dhcp::Bindings& bindings) {
  dhcp::Binding* binding = heir ? find_value(bindings, heir->mac) : nullptr;
  if (!bequest || binding == nullptr) return;
  const auto holds_it = [&](const auto& entry) { return entry.second.address == bequest; };
  if (find_where(bindings, holds_it) == nullptr) binding->next = bequest;
  bequest.reset();
}

std::optional<int> unit_number(const Mac& mac, const Roster& roster, const std::vector<Pin>& pins) {
  if (const Unit* unit = unit_with(roster, mac)) return unit->number;
  const Pin* pin = find_where(pins, [&](const Pin& p) { return p.bmc_mac == mac; });
  return pin != nullptr ? std::optional(pin->unit) : std::nullopt;
}

}  // namespace

void muster(State& state, const std::vector<Pin>& pins,
            const std::function<bool(const Mac&)>& is_alive) {
  dhcp::Bindings& bindings = state.bindings[state.links.plan.management().name];
  follow_bindings(state.devices, bindings, is_alive);
  match_serials(state.devices);
  admit_devices(state.devices, state.roster, pins);
  state.roster = resolve_roster(state.roster, state.links.plan.rdma_links(), pins, state.devices);
  admit_devices(state.devices, state.roster, pins);
  for (const auto& [mac, device] : state.devices) {
    if (device.admitted) bindings.at(mac).kept = true;
  }
  for (Unit& unit : state.roster) {
    hand_over(unit.bmc_bequest, unit.bmc, bindings);
    hand_over(unit.gateway_bequest, unit.gateway, bindings);
  }
}

void settle_units(Roster& roster, const std::vector<UnitStatus>& units) {
  for (size_t i = 0; i < roster.size(); ++i) {
    Unit& unit = roster[i];
    if (unit.home_link.empty() && units.at(i).state == UnitState::ready) unit.home_link = unit.link;
  }
}

std::map<Mac, ProbeTarget> probe_targets(const State& state, const Credentials& credentials,
                                         const std::vector<Pin>& pins, const std::string& link) {
  std::map<Mac, ProbeTarget> targets;
  for (const auto& [mac, device] : state.devices) {
    if (device.state == PartState::down) continue;
    ProbeTarget& target = targets[mac];
    target = {.address = device.address, .link = link, .admitted = device.admitted};
    if (device.role != Role::bmc) continue;
    target.login = credentials.bmc_login(unit_number(mac, state.roster, pins));
    target.pinned_certificate = device.certificate;
    target.may_repin = device.may_repin_certificate;
    const Unit* unit = unit_with(state.roster, mac);
    if (unit == nullptr || unit->disabled) continue;
    const Device* gateway = device_of(unit->gateway, state.devices);
    target.wants_power = gateway == nullptr || gateway->state == PartState::down;
  }
  return targets;
}

}  // namespace gcipu
