#include "common/api/warning_table.hpp"
#include "common/text/serial.hpp"
#include "common/text/text.hpp"
#include "daemon/model/machines/health.hpp"

namespace gcipu {

void check_identities(const State& state, const std::vector<Pin>& pins, Layout& layout) {
  const BySerial bmcs = devices_by_serial(state.devices, Role::bmc);
  for (const auto& [serial, macs] : bmcs) {
    if (macs.size() == 1) continue;
    for (const Mac& mac : macs) layout.namesakes[mac] = mac == macs[0] ? macs[1] : macs[0];
  }

  // Until as many parts have been seen as the pod has, a pinned one may only be late.
  const auto all_are_seen = [&](Role role, bool with_serial) {
    return std::ranges::count_if(state.devices, [&](const auto& entry) {
             const Device& device = entry.second;
             return device.role == role && !(with_serial && device.identity.serial.empty());
           }) >= std::ssize(state.units);
  };
  const bool has_every_serial = all_are_seen(Role::bmc, true);
  const bool has_every_bmc = all_are_seen(Role::bmc, false);
  const bool has_every_gateway = all_are_seen(Role::gateway, false);
  for (const Pin& pin : pins) {
    std::vector<std::string> unmatched;
    if (!pin.serial.empty() && has_every_serial && !bmcs.contains(chassis_form(pin.serial)))
      unmatched.push_back("the serial " + printable(pin.serial));
    if (pin.bmc_mac && has_every_bmc && !state.devices.contains(*pin.bmc_mac))
      unmatched.push_back(fmt::format("the BMC {}", *pin.bmc_mac));
    if (pin.gateway_mac && has_every_gateway && !state.devices.contains(*pin.gateway_mac))
      unmatched.push_back(fmt::format("the gateway {}", *pin.gateway_mac));
    if (!pin.link.empty() && !contains(state.links.plan.rdma_links(), pin.link))
      unmatched.push_back("the link " + printable(pin.link));
    if (!unmatched.empty())
      layout.layout_warnings.push_back(
          warn.pin_unmatched({.number = pin.unit}, pin.unit, join(unmatched, " and ")));
  }
}

}  // namespace gcipu
