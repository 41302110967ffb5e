#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/address.hpp"
#include "common/port_forwards.hpp"

namespace gcipu {

class Value;

inline constexpr int max_units = 256;
inline constexpr size_t max_typed_file_bytes = size_t{256} * 1024;
/// The prefix length of the smallest slice that an RDMA link can have.
inline constexpr int narrowest_rdma_slice = 30;

/// What an operator says a unit is made of. It beats all evidence.
struct Pin {
  int unit = 0;
  std::string serial;
  std::optional<Mac> bmc_mac;
  std::optional<Mac> gateway_mac;
  std::string link;

  bool is_empty() const { return *this == Pin{.unit = unit}; }
  /// Forgets each field that `other` claims too.
  void yield_to(const Pin& other);
  bool operator==(const Pin&) const = default;
};

/// docs/configuration.md describes each key.
struct Settings {
  Prefix subnet{{0x0a2c2c00}, 24};
  std::string mgmt;
  /// In natural order.
  std::vector<std::string> rnic;
  std::optional<bool> allow_port_forwarding;
  std::string ext_net_if;
  std::vector<Prefix> forward_from;
  int forward_base_port = 7800;
  int master_unit = 1;
  std::optional<int> rdma_mtu;
  std::vector<Ipv4> ntp_servers;
  std::optional<Endpoint> metrics_listen;
  std::vector<Pin> units;
  std::map<std::string, std::vector<Prefix>> slices;

  /// The host's addresses on the management link.
  std::vector<Prefix> management_slices() const;
  bool operator==(const Settings&) const = default;
};

/// The upper half of the pod's subnet, which is cut into one slice for each RDMA link.
Prefix rdma_half(const Prefix& subnet);
/// How many machines a pod on `subnet` can have.
size_t subnet_capacity(const Prefix& subnet);

Settings parse_settings(const std::string& file_name, std::string_view bytes);
Settings load_settings(const std::string& path);

Pin read_pin(const Value& value);

/// Up to 64 printable ASCII characters.
bool is_serial_text(std::string_view text);

}  // namespace gcipu
