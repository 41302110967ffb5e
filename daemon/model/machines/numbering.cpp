#include "daemon/model/machines/numbering.hpp"

#include "common/text/serial.hpp"
#include "daemon/model/machines/groups.hpp"
#include "daemon/model/machines/lookup.hpp"

namespace gcipu {
namespace {

/// Makes one unit for each link. A new link takes over any unit that has lost its own.
Units fit_to_links(Units units, const std::vector<std::string>& links) {
  for (const std::string& link : links) {
    if (find_by(units, &Unit::link, link) != nullptr) continue;
    Unit* spare = find_where(units, [&](const Unit& u) { return !contains(links, u.link); });
    if (spare == nullptr) {
      int number = 1;
      while (find_by(units, &Unit::number, number) != nullptr) ++number;
      spare = &units.emplace_back(Unit{.number = number});
    }
    spare->link = link;
  }
  std::erase_if(units, [&](const Unit& unit) { return !contains(links, unit.link); });
  std::ranges::sort(units, {}, &Unit::number);
  return units;
}

class Numbering {
 public:
  Numbering(const Units& previous, const std::vector<std::string>& links,
            const std::vector<Pin>& pins, const Devices& devices)
      : previous_(fit_to_links(previous, links)), links_(links), pins_(pins), devices_(devices) {}

  /// The order of these steps is the order of precedence.
  Units run() {
    apply_pins();
    pair_by_serial();
    follow_cables(/*known_only=*/true);
    keep_numbers();
    follow_cables(/*known_only=*/false);
    keep_eliminated();
    eliminate_gateway();
    eliminate_bmc();
    return transformed(previous_, [this](const Unit& before) { return build(before); });
  }

 private:
  std::optional<Mac> pinned_bmc(const Pin& pin) const {
    return pin.bmc_mac ? pin.bmc_mac : only_one(bmcs_, pin.serial);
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
           same_machine(devices_.at(bmc).identity.serial, devices_.at(gateway).identity.serial);
  }

  void pair_by_serial() {
    // The pairs that we have come first, so that a newcomer with a copied serial cannot split one.
    for (const Unit& unit : previous_) {
      if (unit.bmc && unit.gateway && serials_agree(unit.bmc->mac, unit.gateway->mac))
        groups_.join({.bmc = unit.bmc->mac, .gateway = unit.gateway->mac});
    }
    for (const auto& [mac, device] : devices_) {
      if (device.role != Role::gateway) continue;
      const auto names_it_too = [&serial = device.identity.serial](const auto& entry) {
        return entry.second.role == Role::gateway && entry.second.identity.serial == serial;
      };
      if (std::ranges::count_if(devices_, names_it_too) == 1)
        groups_.join({.bmc = only_one(bmcs_, device.identity.serial), .gateway = mac});
    }
  }

  /// A new machine's cable counts only after numbers are kept, so it cannot take a silent one's
  /// unit.
  void follow_cables(bool known_only) {
    for (const auto& [mac, device] : devices_) {
      if (device.role != Role::gateway || !contains(links_, device.identity.cable)) continue;
      if (known_only && unit_with(previous_, mac) == nullptr &&
          !groups_.of({.gateway = mac}).number) {
        continue;
      }
      groups_.join({.link = device.identity.cable, .gateway = mac});
    }
  }

  bool is_known(const std::optional<Part>& part, Evidence evidence) const {
    return part && part->evidence == evidence && devices_.contains(part->mac);
  }

  void keep_numbers() {
    for (const Unit& unit : previous_) {
      if (!unit.home_link.empty() && is_known(unit.gateway, Evidence::cable))
        groups_.join({.number = unit.number, .gateway = unit.gateway->mac});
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
      if (is_known(unit.gateway, Evidence::elimination))
        groups_.join({.link = unit.link, .gateway = unit.gateway->mac});
      if (is_known(unit.bmc, Evidence::elimination) && unit.gateway &&
          devices_.at(unit.bmc->mac).role == Role::bmc &&
          !is_other_hardware(devices_.at(unit.bmc->mac))) {
        groups_.join({.bmc = unit.bmc->mac, .gateway = unit.gateway->mac});
      }
    }
  }

  /// Finds the one unit that lacks a part and the one device that could be it, if both are unique.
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
      if (device.role == role && !device.is_down() && !groups_.of(thing).number &&
          !is_other_hardware(device)) {
        spare.push_back(mac);
      }
    }
    // A BMC with a machine's serial beats one that has failed to show any.
    if (std::ranges::any_of(spare, [&](const Mac& mac) {
          return looks_like_serial(devices_.at(mac).identity.serial);
        })) {
      std::erase_if(spare, [&](const Mac& mac) { return is_unproven_bmc(devices_.at(mac)); });
    }
    if (spare.size() != 1) return std::nullopt;
    const Device& device = devices_.at(spare.front());
    if (!device.is_up() || !device.trust.admitted) return std::nullopt;
    return std::pair{lacking.front(), spare.front()};
  }

  void eliminate_gateway() {
    if (const auto last = last_pair(Role::gateway, &Group::gateway))
      groups_.join({.number = last->first.number, .gateway = last->second});
  }

  void eliminate_bmc() {
    const auto last = last_pair(Role::bmc, &Group::bmc);
    if (!last || !last->first.gateway) return;
    const Device* gateway = find_value(devices_, *last->first.gateway);
    if (gateway == nullptr || !gateway->is_up()) return;
    const Device& bmc = devices_.at(last->second);
    const std::string& serial = bmc.identity.serial;
    // A serial that is about to be read may refute the pair. That includes the serial of a BMC that
    // has only just been admitted.
    if (serial.empty() && (bmc.reading.is_awaited || bmc.login.state == LoginState::stranger))
      return;
    // The last BMC left may not be ours, so it must show a serial if serials can be read.
    if (serial.empty() && std::ranges::any_of(devices_, [](const auto& entry) {
          return entry.second.role == Role::bmc && looks_like_serial(entry.second.identity.serial);
        })) {
      return;
    }
    const Pin* pin = find_by(pins_, &Pin::unit, last->first.number);
    if (!serial.empty() && pin != nullptr && !pin->serial.empty()) return;
    // Where metrics have proved other pairs, a gateway that names another serial is not this BMC's.
    const bool metrics_work = std::ranges::any_of(devices_, [](const auto& entry) {
      return entry.second.role == Role::gateway && !entry.second.identity.serial.empty();
    });
    if (!serial.empty() && metrics_work &&
        std::ranges::any_of(gateway->identity.labels, looks_like_serial)) {
      return;
    }
    groups_.join({.number = last->first.number, .bmc = last->second});
  }

  Evidence gateway_evidence(const Group& group, const Pin* pin) const {
    const Device* device = find_value(devices_, *group.gateway);
    if (device != nullptr && device->identity.cable == group.link) return Evidence::cable;
    if (pin != nullptr && pin->gateway_mac == group.gateway) return Evidence::pin;
    const Unit* before = unit_with(previous_, *group.gateway);
    if (before != nullptr && before->number == group.number &&
        is_known(before->gateway, Evidence::cable)) {
      return Evidence::cable;
    }
    const bool through_pinned_bmc = pin != nullptr && group.bmc && pinned_bmc(*pin) == group.bmc &&
                                    serials_agree(*group.bmc, *group.gateway);
    return through_pinned_bmc ? Evidence::metrics : Evidence::elimination;
  }

  Evidence bmc_evidence(const Group& group, const Pin* pin) const {
    if (group.gateway && serials_agree(*group.bmc, *group.gateway)) return Evidence::metrics;
    return pin != nullptr && pinned_bmc(*pin) == group.bmc ? Evidence::pin : Evidence::elimination;
  }

  Unit build(const Unit& before) const {
    const Group group = groups_.of({.number = before.number});
    const Pin* pin = find_by(pins_, &Pin::unit, before.number);
    Unit unit = before;
    unit.link = group.link.value_or("");
    unit.bmc.reset();
    unit.gateway.reset();
    if (group.bmc) unit.bmc = {*group.bmc, bmc_evidence(group, pin)};
    if (group.gateway) unit.gateway = {*group.gateway, gateway_evidence(group, pin)};

    // A disabled machine stays disabled, whichever number it is given.
    const Unit* origin = group.gateway ? unit_with(previous_, *group.gateway) : nullptr;
    if (origin != nullptr) unit.disabled = origin->disabled;

    // A pin that moves a machine or a link is the admin's word that the new place is right.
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

  Units previous_;
  const std::vector<std::string>& links_;
  const std::vector<Pin>& pins_;
  const Devices& devices_;
  BySerial bmcs_ = devices_by_serial(devices_, Role::bmc);
  Groups groups_;
};

}  // namespace

bool is_other_hardware(const Device& device) {
  const std::string& serial = device.identity.serial;
  if (device.role != Role::bmc) return false;
  return serial.empty() ? device.identity.has_foreign_chassis : !looks_like_serial(serial);
}

bool is_unproven_bmc(const Device& device) {
  const LoginState login = device.login.state;
  return device.role == Role::bmc && device.identity.serial.empty() &&
         (device.is_down() || device.identity.has_been_read || !device.reading.trouble.empty() ||
          login == LoginState::refused || login == LoginState::unanswered ||
          login == LoginState::must_change_password || login == LoginState::certificate_changed);
}

Units number_by_cables(const Units& previous, const std::vector<std::string>& links,
                       const std::vector<Pin>& pins, const Devices& devices) {
  return Numbering(previous, links, pins, devices).run();
}

}  // namespace gcipu
