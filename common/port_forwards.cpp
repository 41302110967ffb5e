#include "common/port_forwards.hpp"

#include "common/settings.hpp"

namespace gcipu {

std::vector<PortForward> port_forwards(const Settings& settings, const std::vector<int>& units) {
  using Part = PortForward::Part;
  constexpr uint16_t https_port = 443;
  std::vector<PortForward> forwards;
  for (const int unit : units) {
    const int port = settings.forward_base_port + unit - 1;
    if (port > UINT16_MAX) continue;
    forwards.push_back({static_cast<uint16_t>(port), unit, Part::bmc, "bmc", https_port});
  }
  const int master = settings.master_unit;
  forwards.push_back({gateway_web_port, master, Part::gateway, "web", gateway_web_port});
  forwards.push_back({gateway_envoy_port, master, Part::gateway, "envoy", gateway_envoy_port});
  return forwards;
}

}  // namespace gcipu
