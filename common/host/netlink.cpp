#include "common/host/netlink.hpp"

#include <arpa/inet.h>
#include <linux/ethtool.h>
#include <linux/netfilter.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <netlink/netlink.h>
#include <netlink/route/addr.h>
#include <netlink/route/link.h>
#include <netlink/route/link/inet.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "common/error.hpp"
#include "common/fd.hpp"

namespace gcipu {
namespace {

/// IPV4_DEVCONF_FORWARDING, from a kernel header that clashes with the C library's.
constexpr unsigned ipv4_forwarding = 1;

template <auto release>
struct Releaser {
  template <typename T>
  void operator()(T* object) const {
    release(object);
  }
};
using Cache = std::unique_ptr<nl_cache, Releaser<nl_cache_free>>;
using Address = std::unique_ptr<rtnl_addr, Releaser<rtnl_addr_put>>;
using Link = std::unique_ptr<rtnl_link, Releaser<rtnl_link_put>>;
using RawAddress = std::unique_ptr<nl_addr, Releaser<nl_addr_put>>;

void check(int result) {
  if (result >= 0) return;
  throw Error(nl_geterror(result),
              result == -NLE_PERM ? "run the daemon as root, or give it CAP_NET_ADMIN" : "");
}

NetlinkSocket open_socket(int protocol) {
  NetlinkSocket socket(nl_socket_alloc());
  check(nl_connect(socket.get(), protocol));
  nl_socket_enable_msg_peek(socket.get());
  return socket;
}

template <typename Object, typename Fill, typename Visit>
void for_each_dumped(Fill fill, Visit visit) {
  nl_cache* filled = nullptr;
  check(fill(&filled));
  const Cache cache(filled);
  for (nl_object* o = nl_cache_get_first(filled); o != nullptr; o = nl_cache_get_next(o)) {
    visit(reinterpret_cast<Object*>(o));
  }
}

Prefix prefix_of(nl_addr* address) {
  uint32_t raw = 0;
  if (nl_addr_get_len(address) == sizeof raw) {
    std::memcpy(&raw, nl_addr_get_binary_addr(address), sizeof raw);
  }
  return {{ntohl(raw)}, static_cast<int>(nl_addr_get_prefixlen(address))};
}

Hardware read_hardware(int control, const KernelLink& link) {
  const auto ask = [&](void* query) {
    ifreq request{};
    link.name.copy(request.ifr_name, IFNAMSIZ - 1);
    request.ifr_data = static_cast<char*>(query);
    return ioctl(control, SIOCETHTOOL, &request) == 0;
  };
  Hardware hardware{.mac = link.mac};
  if (ethtool_drvinfo info{.cmd = ETHTOOL_GDRVINFO}; ask(&info)) {
    hardware.driver = info.driver;
    if (std::strchr(info.bus_info, ':') != nullptr) hardware.bus = info.bus_info;
  }
  // struct ethtool_perm_addr, with room for the address.
  struct {
    uint32_t cmd = ETHTOOL_GPERMADDR;
    uint32_t size = sizeof(Mac);
    Mac mac;
  } permanent;
  if (ask(&permanent) && permanent.mac.is_unicast()) hardware.mac = permanent.mac;
  if (!hardware.mac->is_unicast()) hardware.mac.reset();
  return hardware;
}

KernelLink read_link(rtnl_link* raw) {
  KernelLink link{.index = rtnl_link_get_ifindex(raw), .name = rtnl_link_get_name(raw)};
  if (nl_addr* mac = rtnl_link_get_addr(raw); mac != nullptr && nl_addr_get_len(mac) == 6) {
    std::memcpy(link.mac.bytes.data(), nl_addr_get_binary_addr(mac), link.mac.bytes.size());
  }
  link.ethernet = rtnl_link_get_arptype(raw) == ARPHRD_ETHER;
  link.up = (rtnl_link_get_flags(raw) & IFF_UP) != 0;
  // Not the bare carrier: until the kernel marks a link as running, it drops what we send.
  link.carrier = (rtnl_link_get_flags(raw) & IFF_RUNNING) != 0 && rtnl_link_get_carrier(raw) != 0;
  rtnl_link_get_carrier_changes(raw, &link.carrier_changes);
  link.mtu = static_cast<int>(rtnl_link_get_mtu(raw));
  uint32_t forwarding = 0;
  link.forwards =
      rtnl_link_inet_get_conf(raw, ipv4_forwarding, &forwarding) == 0 && forwarding != 0;
  link.master_index = rtnl_link_get_master(raw);
  // The same field holds a veth's peer, or an index in another namespace.
  int32_t other_namespace = 0;
  const char* kind = rtnl_link_get_type(raw);
  if (rtnl_link_get_link_netnsid(raw, &other_namespace) < 0 && kind != nullptr &&
      std::string_view(kind) != "veth" && rtnl_link_get_link(raw) != link.index) {
    link.lower_index = rtnl_link_get_link(raw);
  }
  return link;
}

KernelLink* link_at(KernelView& view, int index) {
  return find_where(view.links, [&](const KernelLink& link) { return link.index == index; });
}

void read_address(KernelView& view, rtnl_addr* raw) {
  KernelLink* link = link_at(view, rtnl_addr_get_ifindex(raw));
  nl_addr* local = rtnl_addr_get_local(raw);
  if (link == nullptr || local == nullptr) return;
  if (rtnl_addr_get_family(raw) == AF_INET) {
    link->addresses.push_back({prefix_of(local).address, rtnl_addr_get_prefixlen(raw)});
  } else if (rtnl_addr_get_scope(raw) == RT_SCOPE_UNIVERSE) {
    std::array<char, 64> text{};
    link->global_ipv6.emplace_back(nl_addr2str(local, text.data(), text.size()));
  }
}

std::optional<uint32_t> route_attribute(nlmsghdr* header, int type) {
  nlattr* found = nlmsg_find_attr(header, sizeof(rtmsg), type);
  return found != nullptr ? std::optional(nla_get_u32(found)) : std::nullopt;
}

/// Nothing for a route that neither is a default nor overlaps one of `ranges`.
std::optional<Prefix> destination_that_matters(nlmsghdr* header,
                                               const std::vector<Prefix>& ranges) {
  const auto& route = *static_cast<const rtmsg*>(nlmsg_data(header));
  if (route.rtm_type == RTN_THROW || route.rtm_type == RTN_BROADCAST ||
      (route.rtm_flags & RTM_F_CLONED) != 0)
    return std::nullopt;
  if (route.rtm_family == AF_INET6 && route.rtm_dst_len == 0) return everywhere;
  if (route.rtm_family != AF_INET) return std::nullopt;
  const Prefix to{{ntohl(route_attribute(header, RTA_DST).value_or(0))}, route.rtm_dst_len};
  const auto overlaps = [&](const Prefix& range) { return range.overlaps(to); };
  return to.length <= 1 || std::ranges::any_of(ranges, overlaps) ? std::optional(to) : std::nullopt;
}

/// 0 stands for a route with no link.
std::vector<int> links_of_route(nlmsghdr* header) {
  nlattr* hops = nlmsg_find_attr(header, sizeof(rtmsg), RTA_MULTIPATH);
  if (hops == nullptr) return {static_cast<int>(route_attribute(header, RTA_OIF).value_or(0))};
  std::vector<int> links;
  rtnexthop hop{};
  for (size_t at = 0; at + sizeof hop <= static_cast<size_t>(nla_len(hops));
       at += std::max<size_t>(hop.rtnh_len, sizeof hop)) {
    std::memcpy(&hop, static_cast<const char*>(nla_data(hops)) + at, sizeof hop);
    links.push_back(hop.rtnh_ifindex);
  }
  return links;
}

struct RouteDump {
  const std::vector<Prefix>& ranges;
  KernelRoutes routes;
};

/// Not through libnl's cache, which is slow when large, and keeps only one of two like routes.
int note_route(nl_msg* message, void* into) {
  auto& [ranges, routes] = *static_cast<RouteDump*>(into);
  nlmsghdr* header = nlmsg_hdr(message);
  const auto destination = destination_that_matters(header, ranges);
  if (!destination) return NL_OK;
  const auto& route = *static_cast<const rtmsg*>(nlmsg_data(header));
  for (const int link : links_of_route(header)) {
    if (route.rtm_family == AF_INET6) {
      routes.links_with_ipv6_default.push_back(link);
    } else {
      routes.ipv4.push_back({*destination, link,
                             route_attribute(header, RTA_TABLE).value_or(route.rtm_table),
                             route_attribute(header, RTA_PRIORITY).value_or(0)});
    }
  }
  return NL_OK;
}

RawAddress raw_address(Ipv4 address) {
  const uint32_t raw = htonl(address.value);
  return RawAddress(nl_addr_build(AF_INET, &raw, sizeof raw));
}

Address address_request(int link_index, const Prefix& address) {
  Address request(rtnl_addr_alloc());
  rtnl_addr_set_ifindex(request.get(), link_index);
  check(rtnl_addr_set_local(request.get(), raw_address(address.address).get()));
  rtnl_addr_set_prefixlen(request.get(), address.length);
  return request;
}

template <typename Edit>
void change_link(nl_sock* socket, int link_index, Edit edit) {
  rtnl_link* found = nullptr;
  check(rtnl_link_get_kernel(socket, link_index, nullptr, &found));
  const Link current(found);
  const Link change(rtnl_link_alloc());
  edit(change.get());
  check(rtnl_link_change(socket, found, change.get(), 0));
}

struct NftablesChains {
  bool exist = false;
  bool drop_forwarded = false;
};

int note_chain(nl_msg* message, void* found) {
  auto& chains = *static_cast<NftablesChains*>(found);
  chains.exist = true;
  nlmsghdr* header = nlmsg_hdr(message);
  const auto family = static_cast<const nfgenmsg*>(nlmsg_data(header))->nfgen_family;
  nlattr* hook = nlmsg_find_attr(header, sizeof(nfgenmsg), NFTA_CHAIN_HOOK);
  nlattr* policy = nlmsg_find_attr(header, sizeof(nfgenmsg), NFTA_CHAIN_POLICY);
  if (hook == nullptr || policy == nullptr) return NL_OK;
  nlattr* number = nla_find(static_cast<nlattr*>(nla_data(hook)), nla_len(hook), NFTA_HOOK_HOOKNUM);
  if ((family == NFPROTO_IPV4 || family == NFPROTO_INET) && number != nullptr &&
      ntohl(nla_get_u32(number)) == NF_INET_FORWARD && ntohl(nla_get_u32(policy)) == NF_DROP) {
    chains.drop_forwarded = true;
  }
  return NL_OK;
}

NftablesChains read_nftables_chains() {
  const NetlinkSocket socket(nl_socket_alloc());
  nfgenmsg request{.nfgen_family = NFPROTO_UNSPEC, .version = NFNETLINK_V0};
  NftablesChains chains;
  nl_socket_modify_cb(socket.get(), NL_CB_VALID, NL_CB_CUSTOM, note_chain, &chains);
  // A kernel without nftables refuses the request, and has no chain.
  if (nl_connect(socket.get(), NETLINK_NETFILTER) == 0 &&
      nl_send_simple(socket.get(), NFNL_SUBSYS_NFTABLES << 8 | NFT_MSG_GETCHAIN, NLM_F_DUMP,
                     &request, sizeof request) >= 0) {
    nl_recvmsgs_default(socket.get());
  }
  return chains;
}

}  // namespace

void NetlinkSocketDeleter::operator()(nl_sock* socket) const { nl_socket_free(socket); }

Netlink::Netlink() : socket_(open_socket(NETLINK_ROUTE)) {}

KernelRoutes Netlink::dump_routes(const std::vector<Prefix>& ranges) {
  // A socket of its own, so that another thread may call this.
  const NetlinkSocket socket = open_socket(NETLINK_ROUTE);
  RouteDump dump{ranges};
  rtmsg request{.rtm_family = AF_UNSPEC};
  nl_socket_modify_cb(socket.get(), NL_CB_VALID, NL_CB_CUSTOM, note_route, &dump);
  check(nl_send_simple(socket.get(), RTM_GETROUTE, NLM_F_DUMP, &request, sizeof request));
  check(nl_recvmsgs_default(socket.get()));
  return std::move(dump.routes);
}

KernelView Netlink::dump_with(const KernelRoutes& routes) {
  nl_sock* socket = socket_.get();
  const Fd control(check_syscall(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "make a socket"));
  KernelView view;
  try {
    for_each_dumped<rtnl_link>(
        [&](nl_cache** cache) { return rtnl_link_alloc_cache(socket, AF_UNSPEC, cache); },
        [&](rtnl_link* raw) {
          KernelLink& link = view.links.emplace_back(read_link(raw));
          link.hardware = read_hardware(control.get(), link);
        });
    for_each_dumped<rtnl_addr>(
        [&](nl_cache** cache) { return rtnl_addr_alloc_cache(socket, cache); },
        [&](rtnl_addr* raw) { read_address(view, raw); });
  } catch (const Error&) {
    // The rest of a broken dump would be taken for the answer to the next request.
    socket_ = open_socket(NETLINK_ROUTE);
    throw;
  }
  view.routes = routes.ipv4;
  for (KernelLink& link : view.links)
    link.has_ipv6_default_route = contains(routes.links_with_ipv6_default, link.index);
  return view;
}

void Netlink::add_address(int link_index, const Prefix& address) {
  const Address request = address_request(link_index, address);
  check(rtnl_addr_set_broadcast(request.get(), raw_address(address.last()).get()));
  const int result = rtnl_addr_add(socket_.get(), request.get(), NLM_F_EXCL);
  if (result != -NLE_EXIST) check(result);
}

void Netlink::remove_address(int link_index, const Prefix& address) {
  const int result = rtnl_addr_delete(socket_.get(), address_request(link_index, address).get(), 0);
  if (result != -NLE_NOADDR) check(result);
}

void Netlink::set_up(int link_index) {
  change_link(socket_.get(), link_index, [](rtnl_link* l) { rtnl_link_set_flags(l, IFF_UP); });
}

void Netlink::set_down(int link_index) {
  change_link(socket_.get(), link_index, [](rtnl_link* l) { rtnl_link_unset_flags(l, IFF_UP); });
}

void Netlink::set_mtu(int link_index, int mtu) {
  change_link(socket_.get(), link_index,
              [&](rtnl_link* l) { rtnl_link_set_mtu(l, static_cast<unsigned>(mtu)); });
}

NetlinkEvents::NetlinkEvents() : socket_(open_socket(NETLINK_ROUTE)) {
  check(nl_socket_add_memberships(socket_.get(), RTNLGRP_LINK, RTNLGRP_IPV4_IFADDR,
                                  RTNLGRP_IPV6_IFADDR, RTNLGRP_IPV4_ROUTE, RTNLGRP_IPV6_ROUTE,
                                  RTNLGRP_IPV4_NETCONF, 0));
}

int NetlinkEvents::fd() const { return nl_socket_get_fd(socket_.get()); }

bool NetlinkEvents::take(const std::vector<Prefix>& ranges) const {
  constexpr int most_at_once = 4096;
  bool matters = false;
  // The kernel sends each event in a datagram of its own.
  alignas(nlmsghdr) std::array<char, 4096> bytes{};
  auto* header = reinterpret_cast<nlmsghdr*>(bytes.data());
  for (int i = 0; i < most_at_once; ++i) {
    const ssize_t size = recv(fd(), bytes.data(), bytes.size(), MSG_DONTWAIT);
    if (size < 0 && errno != ENOBUFS) break;
    const bool is_route =
        size > 0 && nlmsg_ok(header, static_cast<int>(size)) != 0 &&
        (header->nlmsg_type == RTM_NEWROUTE || header->nlmsg_type == RTM_DELROUTE);
    matters = matters || !is_route || destination_that_matters(header, ranges);
  }
  return matters;
}

bool has_nftables_chains() { return read_nftables_chains().exist; }

bool forward_policy_drops() { return read_nftables_chains().drop_forwarded; }

}  // namespace gcipu
