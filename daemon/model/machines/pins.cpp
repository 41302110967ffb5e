#include "daemon/model/machines/pins.hpp"

namespace gcipu {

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

}  // namespace gcipu
