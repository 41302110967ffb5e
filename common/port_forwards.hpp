#pragma once

#include <cstdint>
#include <vector>

namespace gcipu {

struct Settings;

inline constexpr uint16_t gateway_web_port = 8092;
inline constexpr uint16_t gateway_envoy_port = 9900;

/// A port of the host that leads to a port of a machine while forwarding is on.
struct PortForward {
  enum class Part { bmc, gateway };

  uint16_t port = 0;
  int unit = 0;
  Part part = Part::bmc;
  /// The name that the API shows: "bmc", "web" or "envoy".
  const char* service = "";
  uint16_t target_port = 0;
};

/// One forward for the BMC of each of `units`, in their order, and then two for the master unit's
/// gateway. A unit whose port would be above 65535 has none.
std::vector<PortForward> port_forwards(const Settings& settings, const std::vector<int>& units);

}  // namespace gcipu
