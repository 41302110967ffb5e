#include "daemon/model/machines/mismatches.hpp"

namespace gcipu {

Mismatches::Mismatches(const Devices& devices) : devices_(devices) {
  const BySerial bmcs = devices_by_serial(devices, Role::bmc);
  for (const auto& [serial, gateways] : devices_by_serial(devices, Role::gateway)) {
    const auto* named = find_value(bmcs, serial);
    if (gateways.size() != 1 || named == nullptr || named->size() != 1) continue;
    partners_[named->front()] = gateways.front();
    partners_[gateways.front()] = named->front();
  }
  for (const auto& [mac, device] : devices) {
    if (device.identity.rnic) gateway_of_rnic_[*device.identity.rnic] = mac;
  }
}

bool Mismatches::speaks_against(const Mac* witness, const Mac& expected,
                                Witnesses witnesses) const {
  return witness != nullptr && *witness != expected &&
         (witnesses == Witnesses::all || !devices_.at(*witness).is_down());
}

std::optional<std::string> Mismatches::between(const Mac& bmc, const Mac& gateway,
                                               Witnesses witnesses) const {
  const auto proof = [](const Mac& one, const Mac& its_bmc) {
    return fmt::format("the metrics of the gateway {} name the BMC {}", one, its_bmc);
  };
  if (const Mac* other = find_value(partners_, gateway); speaks_against(other, bmc, witnesses))
    return proof(gateway, *other);
  if (const Mac* other = find_value(partners_, bmc); speaks_against(other, gateway, witnesses))
    return proof(*other, bmc);
  return std::nullopt;
}

std::optional<std::string> Mismatches::in(const Unit& unit, Witnesses witnesses) const {
  if (!unit.gateway) return std::nullopt;
  const Mac* owner = unit.rnic ? find_value(gateway_of_rnic_, unit.rnic->mac) : nullptr;
  if (speaks_against(owner, unit.gateway->mac, witnesses))
    return fmt::format("its RNIC {} is in the gateway {}", unit.rnic->mac, *owner);
  return unit.bmc ? between(unit.bmc->mac, unit.gateway->mac, witnesses) : std::nullopt;
}

}  // namespace gcipu
