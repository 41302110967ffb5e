#include "daemon/model/machines/assembly.hpp"

#include "common/text/serial.hpp"
#include "daemon/model/fabric.hpp"
#include "daemon/model/machines/lookup.hpp"
#include "daemon/model/machines/numbering.hpp"

namespace gcipu {
namespace {

/// A BMC can come back with another MAC. Its certificate shows that it may have the password, and
/// its serial then shows that it is the same machine's.
void follow_new_mac(State& state, Unit& unit) {
  const Device* old = device_of(unit.bmc, state.devices);
  if (old->trust.certificate.known.empty()) return;
  const auto has_it = [&](const auto& entry) {
    return entry.second.trust.certificate.known == old->trust.certificate.known;
  };
  // A certificate that many share, as from a factory image, shows nothing.
  if (std::ranges::count_if(state.devices, has_it) != 2) return;
  auto& [mac, fresh] = *find_where(
      state.devices, [&](const auto& entry) { return &entry.second != old && has_it(entry); });
  if (fresh.is_down() || unit_with(state.units, mac) != nullptr) return;
  fresh.trust.admitted = true;
  fresh.credentials = old->credentials;
  if (!same_machine(fresh.identity.serial, old->identity.serial)) return;

  fresh.trust.ssh_key = old->trust.ssh_key;
  fresh.trust.keys_may_change_until = old->trust.keys_may_change_until;
  fresh.write = old->write;
  const Mac old_mac = std::exchange(unit.bmc->mac, mac);
  for (Pin& pin : state.pins) {
    if (pin.bmc_mac == old_mac) pin.bmc_mac = mac;
  }
  unit.reserved_for_bmc = old->presence.address;
  state.management_bindings().erase(old_mac);
  state.devices.erase(old_mac);
}

}  // namespace

bool has_possible_heir(const State& state) {
  const auto placed = units_by_mac(state.units);
  std::map<std::string_view, std::vector<bool>> are_placed;
  for (const auto& [mac, device] : state.devices) {
    if (const std::string& certificate = device.trust.certificate.known; !certificate.empty())
      are_placed[certificate].push_back(placed.contains(mac));
  }
  return std::ranges::any_of(are_placed, [](const auto& holders) {
    return holders.second.size() == 2 && holders.second[0] != holders.second[1];
  });
}

void match_serials(Devices& devices) {
  const BySerial bmcs = devices_by_serial(devices, Role::bmc);
  for (auto& [mac, gateway] : devices) {
    if (gateway.role != Role::gateway || gateway.identity.labels.empty()) continue;
    const auto names_its_own = [&serial = gateway.identity.serial](const std::string& label) {
      return same_machine(label, serial);
    };
    if (std::ranges::any_of(gateway.identity.labels, names_its_own)) continue;
    std::set<std::string> named;
    for (const std::string& label : gateway.identity.labels) {
      for (const Mac& bmc : value_or_empty(bmcs, chassis_form(label)))
        named.insert(devices.at(bmc).identity.serial);
    }
    // A master gateway could list every machine of its cluster, and then proves nothing. That
    // must hold even while only one of those BMCs has booted.
    const auto is_another = [&](const std::string& label) {
      return looks_like_serial(label) && !same_machine(label, *named.begin());
    };
    if (named.size() == 1 && std::ranges::none_of(gateway.identity.labels, is_another))
      gateway.identity.serial = *named.begin();
  }
}

void admit_devices(Devices& devices, const Units& units, const std::vector<Pin>& pins) {
  for (const Role role : {Role::bmc, Role::gateway}) {
    size_t admitted = 0;
    size_t unproven = 0;
    std::vector<Device*> waiting;
    for (auto& [mac, device] : devices) {
      if (device.role != role) continue;
      const auto names_it = [&mac = mac](const Pin& pin) {
        return pin.bmc_mac == mac || pin.gateway_mac == mac;
      };
      if (unit_with(units, mac) != nullptr || std::ranges::any_of(pins, names_it)) {
        device.trust.admitted = true;
        ++admitted;
      } else if (!device.trust.admitted) {
        if (!device.is_down()) waiting.push_back(&device);
      } else if (!is_other_hardware(device)) {
        ++(is_unproven_bmc(device) ? unproven : admitted);
      }
    }
    // What shows no serial may be a PDU, and must not keep a late BMC out. But if the whole pod
    // shows none, those are its BMCs, and the fault is the password's or the firmware's.
    if (admitted == 0 && unproven > 1 && unproven >= units.size()) continue;
    // With more waiting than there is room for, choosing among them would be a guess.
    if (admitted + waiting.size() > units.size()) continue;
    for (Device* device : waiting) device->trust.admitted = true;
  }
}

void assemble_units(State& state, const Settings& settings) {
  dhcp::Bindings& bindings = state.management_bindings();
  // We cannot edit a pin in the settings, and it would hold the unit to the old MAC.
  std::set<std::optional<Mac>> held;
  for (const Pin& pin : settings.units) held.insert(pin.bmc_mac);
  for (Unit& unit : state.units) {
    const Device* bmc = device_of(unit.bmc, state.devices);
    if (bmc != nullptr && bmc->is_down() && !held.contains(unit.bmc->mac))
      follow_new_mac(state, unit);
  }
  const auto pins = pins_in_force(state, settings);
  match_serials(state.devices);
  const Fabric& fabric = fabric_of(state);
  fabric.admit(state, pins);
  // A write is known by its unit's number, so no number moves while the lock is held.
  if (!state.maintenance) state.units = fabric.number_units(state, settings, pins);
  fabric.admit(state, pins);

  for (const auto& [mac, device] : state.devices) {
    if (device.trust.admitted) bindings.at(mac).kept = true;
  }
}

}  // namespace gcipu
