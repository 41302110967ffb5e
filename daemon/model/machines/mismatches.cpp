#include "daemon/model/machines/mismatches.hpp"

namespace gcipu {

Mismatches::Mismatches(const Devices& devices) {
  const BySerial bmcs = devices_by_serial(devices, Role::bmc);
  for (const auto& [serial, gateways] : devices_by_serial(devices, Role::gateway)) {
    const auto* named = find_value(bmcs, serial);
    if (gateways.size() != 1 || named == nullptr || named->size() != 1) continue;
    // A board that has been swapped leaves a silent part behind, whose word no longer holds.
    if (!devices.at(gateways.front()).is_down()) partners_[named->front()] = gateways.front();
    if (!devices.at(named->front()).is_down()) partners_[gateways.front()] = named->front();
  }
  for (const auto& [mac, device] : devices) {
    if (device.identity.rnic && !device.is_down()) gateway_of_rnic_[*device.identity.rnic] = mac;
  }
}

std::optional<std::string> Mismatches::between(const Mac& bmc, const Mac& gateway) const {
  const auto proof = [](const Mac& one, const Mac& its_bmc) {
    return fmt::format("the metrics of the gateway {} name the BMC {}", one, its_bmc);
  };
  if (const Mac* other = find_value(partners_, gateway); other != nullptr && *other != bmc)
    return proof(gateway, *other);
  if (const Mac* other = find_value(partners_, bmc); other != nullptr && *other != gateway)
    return proof(*other, bmc);
  return std::nullopt;
}

std::optional<std::string> Mismatches::in(const Unit& unit) const {
  if (!unit.gateway) return std::nullopt;
  const Mac* owner = unit.rnic ? find_value(gateway_of_rnic_, unit.rnic->mac) : nullptr;
  if (owner != nullptr && *owner != unit.gateway->mac)
    return fmt::format("its RNIC {} is in the gateway {}", unit.rnic->mac, *owner);
  return unit.bmc ? between(unit.bmc->mac, unit.gateway->mac) : std::nullopt;
}

}  // namespace gcipu
