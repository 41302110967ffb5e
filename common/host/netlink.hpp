#pragma once

#include <memory>

#include "common/host/kernel_view.hpp"

struct nl_sock;

// The only code that sees libnl. Every call throws Error on failure.
namespace gcipu {

using NetlinkSocket = std::shared_ptr<nl_sock>;

inline constexpr Prefix everywhere{{}, 0};

struct KernelRoutes {
  std::vector<KernelRoute> ipv4;
  std::vector<int> links_with_ipv6_default;
};

class Netlink {
 public:
  Netlink();

  KernelView dump() { return dump_with(dump_routes({everywhere})); }
  /// Reads the default routes and those that overlap one of `ranges`. A host may have 100,000 more.
  static KernelRoutes dump_routes(const std::vector<Prefix>& ranges);
  /// Reads the links and their addresses, and takes the routes as given.
  KernelView dump_with(const KernelRoutes& routes);
  void add_address(int link_index, const Prefix& address);
  void remove_address(int link_index, const Prefix& address);
  void set_up(int link_index);
  void set_down(int link_index);
  void set_mtu(int link_index, int mtu);

 private:
  NetlinkSocket socket_;
};

/// A socket that becomes readable when a link, address, route or forwarding switch changes. An
/// event only tells the owner to dump again, so one that is lost in an overrun costs nothing.
class NetlinkEvents {
 public:
  NetlinkEvents();

  int fd() const;
  /// Returns whether any of the waiting events could change what a dump for `ranges` gives.
  bool take(const std::vector<Prefix>& ranges) const;

 private:
  NetlinkSocket socket_;
};

bool has_nftables_chains();

/// Whether an nftables chain, iptables-nft's included, drops forwarded IPv4 by default.
bool forward_policy_drops();

}  // namespace gcipu
