#pragma once

#include <memory>

#include "common/host/kernel_view.hpp"

struct nl_sock;

// The only code that sees libnl. Every call throws Error on failure.
namespace gcipu {

struct NetlinkSocketDeleter {
  void operator()(nl_sock* socket) const;
};
using NetlinkSocket = std::unique_ptr<nl_sock, NetlinkSocketDeleter>;

class Netlink {
 public:
  Netlink();

  KernelView dump();
  void add_address(int link_index, const Prefix& address);
  void remove_address(int link_index, const Prefix& address);
  void set_up(int link_index);
  void set_down(int link_index);
  void set_mtu(int link_index, int mtu);

 private:
  NetlinkSocket socket_;
};

/// Readable whenever a link, address, route or forwarding switch changes. The events themselves
/// are never read, so one lost in an overrun costs nothing: the owner dumps again.
class NetlinkEvents {
 public:
  NetlinkEvents();

  int fd() const;
  void discard() const;

 private:
  NetlinkSocket socket_;
};

bool has_nftables_chains();

/// Whether an nftables chain, iptables-nft's included, drops forwarded IPv4 by default.
bool forward_policy_drops();

}  // namespace gcipu
