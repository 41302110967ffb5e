#pragma once

#include <boost/describe/class.hpp>
#include <optional>
#include <string>
#include <vector>

#include "common/base/containers.hpp"
#include "common/net/address.hpp"

namespace gcipu {

/// What still identifies a link after its name has changed.
struct Hardware {
  /// The permanent MAC, where the driver has one.
  std::optional<Mac> mac;
  std::string driver;
  /// The PCI address.
  std::string bus;

  bool operator==(const Hardware&) const = default;
};
BOOST_DESCRIBE_STRUCT(Hardware, (), (mac, driver, bus))

struct KernelLink {
  int index = 0;
  std::string name;
  Mac mac;
  Hardware hardware;
  bool ethernet = true;
  bool up = false;
  bool carrier = false;
  /// This count reveals a flap that began and ended between two dumps.
  uint32_t carrier_changes = 0;
  int mtu = 1500;
  /// Whether the host routes the IPv4 packets that arrive on the link.
  bool forwards = false;
  int master_index = 0;
  /// For a VLAN or a macvlan, the link that it sits on.
  int lower_index = 0;
  std::vector<Prefix> addresses;
  std::vector<std::string> global_ipv6;
  bool has_ipv6_default_route = false;
};

/// An IPv4 route of any table. One with several next hops appears once for each.
struct KernelRoute {
  static constexpr uint32_t main_table = 254;

  Prefix destination;
  /// This is 0 for a route with no link, such as a blackhole.
  int link_index = 0;
  uint32_t table = main_table;
  uint32_t metric = 0;
};

/// The host's network at one moment.
struct KernelView {
  std::vector<KernelLink> links;
  std::vector<KernelRoute> routes;

  const KernelLink* find(const std::string& name) const {
    return find_by(links, &KernelLink::name, name);
  }
  const KernelLink* find(int index) const { return find_by(links, &KernelLink::index, index); }
};

}  // namespace gcipu
