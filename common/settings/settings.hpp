#pragma once

#include <boost/describe/class.hpp>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/net/address.hpp"
#include "common/settings/racks.hpp"
#include "common/text/json_fwd.hpp"

namespace gcipu {

class Value;

inline constexpr int max_units = 1024;
inline constexpr int max_direct_units = 256;
inline constexpr size_t max_hosts = 1024;
inline constexpr size_t max_ntp_servers = 8;
inline constexpr size_t max_typed_file_bytes = size_t{256} * 1024;
/// The prefix length of the smallest slice that an RDMA link can have.
inline constexpr int narrowest_rdma_slice = 30;

/// The parts that an admin has tied to a unit number. A pin outranks all evidence.
struct Pin {
  int unit = 0;
  std::string serial;
  std::optional<Mac> bmc_mac;
  std::optional<Mac> gateway_mac;
  std::string link;
  std::optional<Mac> rnic_mac;

  std::vector<Mac> macs() const;
  std::optional<Mac>& mac_of(api::Role role) {
    return role == api::Role::bmc ? bmc_mac : role == api::Role::rnic ? rnic_mac : gateway_mac;
  }
  bool is_empty() const { return *this == Pin{.unit = unit}; }
  /// Takes each field that it lacks from `other`.
  void fill_from(const Pin& other);
  /// Forgets each field that `other` claims too.
  void yield_to(const Pin& other);
  bool operator==(const Pin&) const = default;
};
BOOST_DESCRIBE_STRUCT(Pin, (), (unit, serial, bmc_mac, gateway_mac, link, rnic_mac))

/// A sensor or a power supply that raises no warning, on one unit or else on all.
struct IgnoredSensor {
  std::string name;
  std::optional<int> unit;

  bool operator==(const IgnoredSensor&) const = default;
};

/// docs/configuration.md describes each key.
struct Settings {
  Prefix subnet{{0x0a2c2c00}, 24};
  std::string mgmt;
  /// The RDMA links, in natural order.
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
  std::vector<IgnoredSensor> ignored_sensors;
  std::map<std::string, std::vector<Prefix>> slices;

  api::FabricKind fabric{};
  api::HostRole role{};
  /// These five are set only for a switched pod, whose two links always have their `slices`.
  int count = 0;
  AddressScheme scheme;
  std::vector<FixedHost> hosts;
  std::vector<OptionRule> dhcp_options;
  /// This host is not cabled to the RDMA switches of these racks.
  std::vector<int> racks_out_of_reach;

  bool is_switched() const { return fabric == api::FabricKind::switched; }
  /// Without a pod, the host has only PCIe IPUs, and the daemon has no link.
  bool has_pod() const { return fabric != api::FabricKind::none; }
  bool is_observer() const { return role == api::HostRole::observer; }
  int unit_count() const { return is_switched() ? count : static_cast<int>(rnic.size()); }
  api::LinkRole link_of(const FixedHost& host) const;
  /// What "hosts" and "dhcp_options" add to the lease of this client at this address.
  LeaseOptions options_for(const Mac& mac, Ipv4 address) const;
  /// The host's addresses on the management link.
  std::vector<Prefix> management_slices() const;
  bool operator==(const Settings&) const = default;
};

/// The upper half of the pod's subnet, which is cut into one slice for each RDMA link.
Prefix rdma_half(const Prefix& subnet);
/// How many machines a pod on `subnet` can have.
size_t subnet_capacity(const Prefix& subnet);

inline constexpr uint16_t controller_port = 8090;
inline constexpr uint16_t ipuof_port = 50052;
inline constexpr uint16_t gateway_web_port = 8092;
inline constexpr uint16_t gateway_envoy_port = 9900;

/// A port of the host that leads to a port of a machine while forwarding is on.
struct PortForward {
  uint16_t port = 0;
  int unit = 0;
  /// The service `bmc` is on the unit's BMC, and the others are on its gateway.
  api::Service service{};
  uint16_t target_port = 0;
};

/// One forward for the BMC of each of `units`, in their order, and in Direct Attach two for the
/// master unit's gateway. A unit whose port would be above 65535 has none.
std::vector<PortForward> port_forwards(const Settings& settings, const std::vector<int>& units);

Settings parse_settings(const std::string& file_name, std::string_view bytes);
Settings load_settings(const std::string& path);
/// Checks settings that are in no file yet, so an error names no place in one.
Settings settings_from(const Json& answers);

/// Reads the keys "addresses", "hosts" and "dhcp_options", and fills in any missing slices.
void read_address_scheme(const Value& root, Settings& settings);

Pin read_pin(const Value& value);

/// Whether `text` could be a serial: from 1 to 64 printable ASCII characters.
bool is_serial_text(std::string_view text);

}  // namespace gcipu
