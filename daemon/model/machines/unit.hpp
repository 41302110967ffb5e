#pragma once

#include "common/base/containers.hpp"
#include "daemon/model/machines/device.hpp"

namespace gcipu {

/// Why a part is in its unit.
BOOST_DEFINE_ENUM_CLASS(Evidence, pin, cable, metrics, elimination, address, probe)

struct Part {
  Mac mac;
  Evidence evidence = Evidence::pin;
};

/// A numbered place in the pod, and the three parts of the machine that fills it.
struct Unit {
  int number = 0;
  /// It is empty only while a pin has taken the unit's link and its machine has not been found.
  std::string link;
  std::optional<Part> bmc;
  std::optional<Part> gateway;
  /// In Direct Attach it follows from the bindings, and is not stored.
  std::optional<Part> rnic;
  /// The unit's link when it was first ready, and empty until then. After that the machine keeps
  /// its unit number, and a different `link` means that cables have been swapped.
  std::string home_link;
  bool disabled = false;
  /// The old machine's addresses after `unit replace`, until the new parts take them over.
  std::optional<Ipv4> reserved_for_bmc;
  std::optional<Ipv4> reserved_for_gateway;

  /// This host is not cabled to its rack's RDMA switch.
  bool rnic_is_out_of_reach = false;
  std::string disabled_reason;
  /// No RNIC of its rack has ever answered, and the settings do not say why. This is not stored.
  bool rack_is_unheard = false;

  std::optional<Part>& part(Role role) {
    return role == Role::bmc ? bmc : role == Role::rnic ? rnic : gateway;
  }
  const std::optional<Part>& part(Role role) const {
    return role == Role::bmc ? bmc : role == Role::rnic ? rnic : gateway;
  }
  const std::string& home() const { return home_link.empty() ? link : home_link; }
  /// Whether this MAC on the management link is the unit's BMC or gateway.
  bool has(const Mac& mac) const {
    return (bmc && bmc->mac == mac) || (gateway && gateway->mac == mac);
  }
};

/// They are in ascending order of number.
using Units = std::vector<Unit>;

/// Returns null if the unit lacks that part, or the part has not been seen.
inline const Device* device_of(const std::optional<Part>& part, const Devices& devices) {
  return part ? find_value(devices, part->mac) : nullptr;
}

inline const Unit* unit_with(const Units& units, const Mac& mac) {
  return find_where(units, [&](const Unit& unit) { return unit.has(mac); });
}

/// The unit of each BMC and gateway, for a caller that would ask unit_with() about every device.
inline std::map<Mac, const Unit*> units_by_mac(const Units& units) {
  std::map<Mac, const Unit*> found;
  for (const Unit& unit : units) {
    for (const auto& part : {unit.bmc, unit.gateway}) {
      if (part) found[part->mac] = &unit;
    }
  }
  return found;
}

}  // namespace gcipu
