#include "ctl/base/views/views.hpp"
#include "ctl/cmd/gcctl/verbs.hpp"

namespace gcipu {

std::string inventory_csv(Client& client) {
  std::string text =
      "unit,rack,slot,serial,bmc_mac,gateway_mac,rnic_mac,bmc_firmware,agent_versions\n";
  const api::Status status = client.call(api::GetStatus{});
  const auto cell = [](const std::optional<Mac>& mac) { return mac ? mac->str() : ""; };
  for (const api::Unit& unit : status.units) {
    if (!unit.bmc && !unit.gateway) continue;
    text +=
        csv_line({shown(unit.unit), shown(unit.rack), shown(unit.slot), unit.serial.value_or(""),
                  cell(mac_of(unit.bmc)), cell(mac_of(unit.gateway)), cell(unit.rnic.mac),
                  client.call(api::GetUnit{shown(unit.unit)}).firmware.value_or(""),
                  unit.agent.value_or(api::VipuAgent()).software.value_or("")});
  }
  return text;
}

}  // namespace gcipu
