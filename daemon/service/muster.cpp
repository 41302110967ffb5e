#include "daemon/service/muster.hpp"

#include <algorithm>
#include <utility>

#include "common/containers.hpp"
#include "common/serial.hpp"
#include "daemon/service/logins.hpp"
#include "daemon/service/replan.hpp"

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
      // Neither is known of a part that does not answer.
      device.power.clear();
      device.login = LoginState::untried;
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

/// A BMC can come back with another MAC. Its certificate shows that it may have the password, and
/// its serial then shows that it is the same machine's.
void follow_new_mac(State& state, Unit& unit, dhcp::Bindings& bindings) {
  const Device* old = device_of(unit.bmc, state.devices);
  if (old == nullptr || old->state != PartState::down || old->certificate.empty()) return;
  const auto has_it = [&](const auto& entry) {
    return entry.second.certificate == old->certificate;
  };
  // A certificate that many share, as from a factory image, shows nothing.
  if (std::ranges::count_if(state.devices, has_it) != 2) return;
  auto& [mac, fresh] = *find_where(
      state.devices, [&](const auto& entry) { return &entry.second != old && has_it(entry); });
  if (fresh.state == PartState::down || unit_with(state.roster, mac) != nullptr) return;
  fresh.admitted = true;
  fresh.credentials_key = old->credentials_key;
  fresh.credentials_tag = old->credentials_tag;
  if (!same_machine(fresh.serial, old->serial)) return;

  fresh.ssh_key = old->ssh_key;
  fresh.write_log = old->write_log;
  fresh.is_being_written = old->is_being_written;
  fresh.may_repin_ssh_key = old->may_repin_ssh_key;
  fresh.repin_until = old->repin_until;
  const Mac old_mac = std::exchange(unit.bmc->mac, mac);
  for (Pin& pin : state.pins) {
    if (pin.bmc_mac == old_mac) pin.bmc_mac = mac;
  }
  unit.bmc_bequest = old->address;
  bindings.erase(old_mac);
  state.devices.erase(old_mac);
}

}  // namespace

void muster(State& state, const Settings& settings,
            const std::function<bool(const Mac&)>& is_alive) {
  dhcp::Bindings& bindings = state.bindings[state.links.plan.management().name];
  follow_bindings(state.devices, bindings, is_alive);
  for (Unit& unit : state.roster) {
    // We cannot edit a pin in the settings, and it would hold the unit to the old MAC.
    const auto names_it = [&](const Pin& pin) { return unit.bmc && pin.bmc_mac == unit.bmc->mac; };
    if (std::ranges::none_of(settings.units, names_it)) follow_new_mac(state, unit, bindings);
  }
  const auto pins = pins_in_force(settings, state);
  match_serials(state.devices);
  admit_devices(state.devices, state.roster, pins);
  // A write is known by its unit's number, so no number moves while the lock is held.
  if (!state.maintenance) {
    state.roster = resolve_roster(state.roster, state.links.plan.rdma_links(), pins, state.devices);
  }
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
    target.is_pinned = std::ranges::count(pins, mac, &Pin::bmc_mac) > 0;
    if (device.role != Role::bmc) continue;
    target.login = login_of(device, credentials);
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
