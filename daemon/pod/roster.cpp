#include "daemon/pod/roster.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "common/containers.hpp"
#include "common/serial.hpp"
#include "daemon/pod/groups.hpp"

namespace gcipu {
namespace {

/// Nothing when two BMCs claim the serial: duplicates are never merged.
std::optional<Mac> only_bmc_with(const Devices& devices, const std::string& serial) {
  std::optional<Mac> found;
  for (const auto& [mac, device] : devices) {
    if (device.role != Role::bmc || !same_machine(device.serial, serial)) continue;
    if (found) return std::nullopt;
    found = mac;
  }
  return found;
}

/// Its serial has been read, and is not an IPU-Machine's.
bool is_other_hardware(const Device& bmc) {
  return bmc.role == Role::bmc && !bmc.serial.empty() && !looks_like_serial(bmc.serial);
}

/// One unit for each link. A new link takes over a unit that has lost its own, if there is one.
Roster fit_to_links(Roster roster, const std::vector<std::string>& links) {
  for (const std::string& link : links) {
    if (std::ranges::any_of(roster, [&](const Unit& u) { return u.link == link; })) continue;
    Unit* spare = find_where(roster, [&](const Unit& u) { return !contains(links, u.link); });
    if (spare == nullptr) {
      int number = 1;
      while (std::ranges::any_of(roster, [&](const Unit& u) { return u.number == number; })) {
        ++number;
      }
      spare = &roster.emplace_back(Unit{.number = number});
    }
    spare->link = link;
  }
  std::erase_if(roster, [&](const Unit& unit) { return !contains(links, unit.link); });
  std::ranges::sort(roster, {}, &Unit::number);
  return roster;
}

class Resolver {
 public:
  Resolver(const Roster& previous, const std::vector<std::string>& links,
           const std::vector<Pin>& pins, const Devices& devices)
      : previous_(fit_to_links(previous, links)), links_(links), pins_(pins), devices_(devices) {}

  /// The order of these steps is the order of precedence.
  Roster run() {
    apply_pins();
    pair_by_serial();
    follow_cables(/*members_only=*/true);
    keep_numbers();
    follow_cables(/*members_only=*/false);
    keep_eliminated();
    eliminate_gateway();
    eliminate_bmc();
    Roster roster;
    for (const Unit& before : previous_) roster.push_back(build(before));
    return roster;
  }

 private:
  const Pin* pin_for(int number) const {
    return find_where(pins_, [&](const Pin& pin) { return pin.unit == number; });
  }

  std::optional<Mac> pinned_bmc(const Pin& pin) const {
    return pin.bmc_mac ? pin.bmc_mac : only_bmc_with(devices_, pin.serial);
  }

  void apply_pins() {
    for (const Pin& pin : pins_) {
      if (std::ranges::count(previous_, pin.unit, &Unit::number) == 0) continue;
      if (contains(links_, pin.link)) groups_.join({.number = pin.unit, .link = pin.link});
      groups_.join({.number = pin.unit, .bmc = pinned_bmc(pin)});
      groups_.join({.number = pin.unit, .gateway = pin.gateway_mac});
    }
  }

  bool serials_agree(const Mac& bmc, const Mac& gateway) const {
    return devices_.contains(bmc) && devices_.contains(gateway) &&
           same_machine(devices_.at(bmc).serial, devices_.at(gateway).serial);
  }

  void pair_by_serial() {
    // First the pairs that we have, so that a newcomer with a copied serial cannot split one.
    for (const Unit& unit : previous_) {
      if (unit.bmc && unit.gateway && serials_agree(unit.bmc->mac, unit.gateway->mac)) {
        groups_.join({.bmc = unit.bmc->mac, .gateway = unit.gateway->mac});
      }
    }
    for (const auto& [mac, device] : devices_) {
      if (device.role != Role::gateway) continue;
      const auto names_it_too = [&serial = device.serial](const auto& entry) {
        return entry.second.role == Role::gateway && entry.second.serial == serial;
      };
      if (std::ranges::count_if(devices_, names_it_too) == 1) {
        groups_.join({.bmc = only_bmc_with(devices_, device.serial), .gateway = mac});
      }
    }
  }

  /// Newcomers come after the numbers, so that a new machine cannot take a silent one's unit.
  void follow_cables(bool members_only) {
    for (const auto& [mac, device] : devices_) {
      if (device.role != Role::gateway || !contains(links_, device.cable)) continue;
      if (members_only && unit_with(previous_, mac) == nullptr &&
          !groups_.of({.gateway = mac}).number) {
        continue;
      }
      groups_.join({.link = device.cable, .gateway = mac});
    }
  }

  bool is_known(const std::optional<Member>& member, Basis basis) const {
    return member && member->basis == basis && devices_.contains(member->mac);
  }

  void keep_numbers() {
    for (const Unit& unit : previous_) {
      if (!unit.home_link.empty() && is_known(unit.gateway, Basis::cable)) {
        groups_.join({.number = unit.number, .gateway = unit.gateway->mac});
      }
    }
    for (const Unit& unit : previous_) groups_.join({.number = unit.number, .link = unit.link});
    for (const Unit& unit : previous_) {
      if (groups_.of({.number = unit.number}).link) continue;
      for (const std::string& link : links_) {
        if (groups_.join({.number = unit.number, .link = link})) break;
      }
    }
  }

  void keep_eliminated() {
    for (const Unit& unit : previous_) {
      if (is_known(unit.gateway, Basis::elimination)) {
        groups_.join({.link = unit.link, .gateway = unit.gateway->mac});
      }
      if (is_known(unit.bmc, Basis::elimination) && unit.gateway &&
          devices_.at(unit.bmc->mac).role == Role::bmc &&
          !is_other_hardware(devices_.at(unit.bmc->mac))) {
        groups_.join({.bmc = unit.bmc->mac, .gateway = unit.gateway->mac});
      }
    }
  }

  /// The one unit that lacks a part, and the one device that could be it, if both are unique.
  std::optional<std::pair<Group, Mac>> last_pair(Role role, std::optional<Mac> Group::*part) const {
    std::vector<Group> lacking;
    for (const Unit& unit : previous_) {
      const Group group = groups_.of({.number = unit.number});
      if (!(group.*part)) lacking.push_back(group);
    }
    if (lacking.size() != 1) return std::nullopt;
    std::vector<Mac> spare;
    for (const auto& [mac, device] : devices_) {
      Group thing;
      thing.*part = mac;
      if (device.role == role && device.state != PartState::down && !groups_.of(thing).number &&
          !is_other_hardware(device)) {
        spare.push_back(mac);
      }
    }
    if (spare.size() != 1) return std::nullopt;
    const Device& device = devices_.at(spare.front());
    if (device.state != PartState::up || !device.admitted) return std::nullopt;
    return std::pair{lacking.front(), spare.front()};
  }

  void eliminate_gateway() {
    if (const auto last = last_pair(Role::gateway, &Group::gateway)) {
      groups_.join({.number = last->first.number, .gateway = last->second});
    }
  }

  void eliminate_bmc() {
    const auto last = last_pair(Role::bmc, &Group::bmc);
    if (!last || !last->first.gateway) return;
    const Device* gateway = find_value(devices_, *last->first.gateway);
    if (gateway == nullptr || gateway->state != PartState::up) return;
    const Device& bmc = devices_.at(last->second);
    const std::string& serial = bmc.serial;
    // A serial that is about to be read may refute the pair. A stranger here was only now admitted.
    if (serial.empty() && (bmc.awaits_check || bmc.login == LoginState::stranger)) return;
    // Being the last one left is no sign of being ours. Where serials can be read, it must have
    // one.
    if (serial.empty() && std::ranges::any_of(devices_, [](const auto& entry) {
          return entry.second.role == Role::bmc && looks_like_serial(entry.second.serial);
        })) {
      return;
    }
    const Pin* pin = pin_for(*last->first.number);
    if (!serial.empty() && pin != nullptr && !pin->serial.empty()) return;
    // Where metrics have proved other pairs, a gateway that names another serial is not this BMC's.
    const bool metrics_work = std::ranges::any_of(devices_, [](const auto& entry) {
      return entry.second.role == Role::gateway && !entry.second.serial.empty();
    });
    if (!serial.empty() && metrics_work &&
        std::ranges::any_of(gateway->labels, looks_like_serial)) {
      return;
    }
    groups_.join({.number = last->first.number, .bmc = last->second});
  }

  Basis gateway_basis(const Group& group, const Pin* pin) const {
    const Device* device = find_value(devices_, *group.gateway);
    if (device != nullptr && device->cable == group.link) return Basis::cable;
    if (pin != nullptr && pin->gateway_mac == group.gateway) return Basis::pin;
    const Unit* before = unit_with(previous_, *group.gateway);
    if (before != nullptr && before->number == group.number &&
        is_known(before->gateway, Basis::cable)) {
      return Basis::cable;
    }
    const bool through_pinned_bmc = pin != nullptr && group.bmc && pinned_bmc(*pin) == group.bmc &&
                                    serials_agree(*group.bmc, *group.gateway);
    return through_pinned_bmc ? Basis::metrics : Basis::elimination;
  }

  Basis bmc_basis(const Group& group, const Pin* pin) const {
    if (group.gateway && serials_agree(*group.bmc, *group.gateway)) return Basis::metrics;
    return pin != nullptr && pinned_bmc(*pin) == group.bmc ? Basis::pin : Basis::elimination;
  }

  Unit build(const Unit& before) const {
    const Group group = groups_.of({.number = before.number});
    const Pin* pin = pin_for(before.number);
    Unit unit = before;
    unit.link = group.link.value_or("");
    unit.bmc.reset();
    unit.gateway.reset();
    if (group.bmc) unit.bmc = {*group.bmc, bmc_basis(group, pin)};
    if (group.gateway) unit.gateway = {*group.gateway, gateway_basis(group, pin)};

    // It is the machine that is away, whichever number it is given.
    const Unit* origin = group.gateway ? unit_with(previous_, *group.gateway) : nullptr;
    if (origin != nullptr) unit.disabled = origin->disabled;

    // A pin that moves a machine or a link is the operator's word that the new place is right.
    const bool same_machine = unit.gateway && before.has(unit.gateway->mac);
    const bool pinned_away = std::ranges::any_of(pins_, [&](const Pin& other) {
      return other.link == before.home_link || other.link == unit.link;
    });
    if (!before.home_link.empty() &&
        (!same_machine || pinned_away || !contains(links_, before.home_link))) {
      unit.home_link = unit.gateway && unit.bmc ? unit.link : "";
    }
    return unit;
  }

  Roster previous_;
  const std::vector<std::string>& links_;
  const std::vector<Pin>& pins_;
  const Devices& devices_;
  Groups groups_;
};

}  // namespace

const char* name_of(Basis basis) {
  return std::array{"pin", "cable", "metrics", "elimination"}.at(static_cast<size_t>(basis));
}

const Device* device_of(const std::optional<Member>& member, const Devices& devices) {
  return member ? find_value(devices, member->mac) : nullptr;
}

const Unit* unit_with(const Roster& roster, const Mac& mac) {
  return find_where(roster, [&](const Unit& unit) { return unit.has(mac); });
}

void match_serials(Devices& devices) {
  for (auto& [mac, gateway] : devices) {
    if (gateway.role != Role::gateway || gateway.labels.empty()) continue;
    const auto is_named = [&labels = gateway.labels](const std::string& serial) {
      return std::ranges::any_of(labels, [&](const auto& l) { return same_machine(l, serial); });
    };
    if (is_named(gateway.serial)) continue;
    std::set<std::string> named;
    for (const auto& [other, bmc] : devices) {
      if (bmc.role == Role::bmc && is_named(bmc.serial)) named.insert(bmc.serial);
    }
    // A master gateway could list every machine of its cluster, and then proves nothing. That
    // must hold even while only one of those BMCs has booted.
    const auto is_another = [&](const std::string& label) {
      return looks_like_serial(label) && !same_machine(label, *named.begin());
    };
    if (named.size() == 1 && std::ranges::none_of(gateway.labels, is_another)) {
      gateway.serial = *named.begin();
    }
  }
}

void admit_devices(Devices& devices, const Roster& roster, const std::vector<Pin>& pins) {
  for (const Role role : {Role::bmc, Role::gateway}) {
    size_t admitted = 0;
    std::vector<Device*> waiting;
    for (auto& [mac, device] : devices) {
      if (device.role != role) continue;
      const auto names_it = [&mac = mac](const Pin& pin) {
        return pin.bmc_mac == mac || pin.gateway_mac == mac;
      };
      if (unit_with(roster, mac) != nullptr || std::ranges::any_of(pins, names_it)) {
        device.admitted = true;
      }
      if (device.admitted) {
        if (!is_other_hardware(device) || unit_with(roster, mac) != nullptr) ++admitted;
      } else if (device.state != PartState::down) {
        waiting.push_back(&device);
      }
    }
    // With more waiting than there is room for, choosing among them would be a guess.
    if (admitted + waiting.size() > roster.size()) continue;
    for (Device* device : waiting) device->admitted = true;
  }
}

Roster resolve_roster(const Roster& previous, const std::vector<std::string>& links,
                      const std::vector<Pin>& pins, const Devices& devices) {
  return Resolver(previous, links, pins, devices).run();
}

}  // namespace gcipu
