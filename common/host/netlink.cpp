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

#include <cstring>

#include "common/base/error.hpp"
#include "common/files/fd.hpp"

namespace gcipu {
namespace {

/// IPV4_DEVCONF_FORWARDING, from a kernel header that clashes with the C library's.
constexpr unsigned ipv4_forwarding = 1;

using Address = std::shared_ptr<rtnl_addr>;

void check(int result) {
  if (result >= 0) return;
  throw Error(nl_geterror(result),
              result == -NLE_PERM ? "run the daemon as root, or give it CAP_NET_ADMIN" : "");
}

NetlinkSocket open_socket() {
  NetlinkSocket socket(nl_socket_alloc(), nl_socket_free);
  check(nl_connect(socket.get(), NETLINK_ROUTE));
  nl_socket_enable_msg_peek(socket.get());
  return socket;
}

/// Calls `visit` with each object of a cache, and frees the cache.
template <typename Object, typename Visit>
void consume(nl_cache* cache, Visit visit) {
  const std::shared_ptr<nl_cache> owner(cache, nl_cache_free);
  for (nl_object* o = nl_cache_get_first(cache); o != nullptr; o = nl_cache_get_next(o))
    visit(reinterpret_cast<Object*>(o));
}

/// Sends a request for a dump, and calls `visit` with each reply. Returns libnl's result.
template <typename Request, typename Visit>
int for_each_reply(nl_sock* socket, int type, Request request, Visit visit) {
  const auto on_reply = [](nl_msg* message, void* visitor) -> int {
    (*static_cast<Visit*>(visitor))(nlmsg_hdr(message));
    return NL_OK;
  };
  nl_socket_modify_cb(socket, NL_CB_VALID, NL_CB_CUSTOM, on_reply, &visit);
  const int sent = nl_send_simple(socket, type, NLM_F_DUMP, &request, sizeof request);
  return sent < 0 ? sent : nl_recvmsgs_default(socket);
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
  // This is struct ethtool_perm_addr, with room for the address.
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
  if (nl_addr* mac = rtnl_link_get_addr(raw); mac != nullptr && nl_addr_get_len(mac) == 6)
    std::memcpy(link.mac.bytes.data(), nl_addr_get_binary_addr(mac), link.mac.bytes.size());
  link.ethernet = rtnl_link_get_arptype(raw) == ARPHRD_ETHER;
  link.up = (rtnl_link_get_flags(raw) & IFF_UP) != 0;
  // A carrier is not enough: until the kernel marks a link as running, it drops what we send.
  link.carrier = (rtnl_link_get_flags(raw) & IFF_RUNNING) != 0 && rtnl_link_get_carrier(raw) != 0;
  rtnl_link_get_carrier_changes(raw, &link.carrier_changes);
  link.mtu = static_cast<int>(rtnl_link_get_mtu(raw));
  uint32_t forwarding = 0;
  link.forwards =
      rtnl_link_inet_get_conf(raw, ipv4_forwarding, &forwarding) == 0 && forwarding != 0;
  link.master_index = rtnl_link_get_master(raw);
  // The field for the lower link may instead hold a veth's peer, or an index in another namespace.
  int32_t other_namespace = 0;
  const char* kind = rtnl_link_get_type(raw);
  if (rtnl_link_get_link_netnsid(raw, &other_namespace) < 0 && kind != nullptr &&
      std::string_view(kind) != "veth" && rtnl_link_get_link(raw) != link.index) {
    link.lower_index = rtnl_link_get_link(raw);
  }
  return link;
}

void read_address(KernelView& view, rtnl_addr* raw) {
  KernelLink* link = find_by(view.links, &KernelLink::index, rtnl_addr_get_ifindex(raw));
  nl_addr* local = rtnl_addr_get_local(raw);
  if (link == nullptr || local == nullptr) return;
  if (rtnl_addr_get_family(raw) == AF_INET) {
    uint32_t address = 0;
    if (nl_addr_get_len(local) == sizeof address)
      std::memcpy(&address, nl_addr_get_binary_addr(local), sizeof address);
    link->addresses.push_back({{ntohl(address)}, rtnl_addr_get_prefixlen(raw)});
  } else if (rtnl_addr_get_scope(raw) == RT_SCOPE_UNIVERSE) {
    std::array<char, 64> text{};
    link->global_ipv6.emplace_back(nl_addr2str(local, text.data(), text.size()));
  }
}

std::optional<uint32_t> route_attribute(nlmsghdr* header, int type) {
  nlattr* found = nlmsg_find_attr(header, sizeof(rtmsg), type);
  return found != nullptr ? std::optional(nla_get_u32(found)) : std::nullopt;
}

/// Returns nothing for a route that is not a default and overlaps none of `ranges`.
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

/// The index of each link that a route uses. A route with no link gives 0.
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

/// Routes bypass libnl's cache, which is slow when large and keeps only one of two similar routes.
void note_route(nlmsghdr* header, const std::vector<Prefix>& ranges, KernelRoutes& routes) {
  const auto destination = destination_that_matters(header, ranges);
  if (!destination) return;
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
}

std::shared_ptr<nl_addr> raw_address(Ipv4 address) {
  const uint32_t raw = htonl(address.value);
  return {nl_addr_build(AF_INET, &raw, sizeof raw), nl_addr_put};
}

Address address_request(int link_index, const Prefix& address) {
  Address request(rtnl_addr_alloc(), rtnl_addr_put);
  rtnl_addr_set_ifindex(request.get(), link_index);
  check(rtnl_addr_set_local(request.get(), raw_address(address.address).get()));
  rtnl_addr_set_prefixlen(request.get(), address.length);
  return request;
}

void change_link(nl_sock* socket, int link_index, void (*set)(rtnl_link*, unsigned),
                 unsigned value) {
  rtnl_link* found = nullptr;
  check(rtnl_link_get_kernel(socket, link_index, nullptr, &found));
  const std::shared_ptr<rtnl_link> current(found, rtnl_link_put);
  const std::shared_ptr<rtnl_link> change(rtnl_link_alloc(), rtnl_link_put);
  set(change.get(), value);
  check(rtnl_link_change(socket, found, change.get(), 0));
}

bool drops_forwarded(nlmsghdr* chain) {
  const auto family = static_cast<const nfgenmsg*>(nlmsg_data(chain))->nfgen_family;
  nlattr* hook = nlmsg_find_attr(chain, sizeof(nfgenmsg), NFTA_CHAIN_HOOK);
  nlattr* policy = nlmsg_find_attr(chain, sizeof(nfgenmsg), NFTA_CHAIN_POLICY);
  if (hook == nullptr || policy == nullptr) return false;
  nlattr* number = nla_find(static_cast<nlattr*>(nla_data(hook)), nla_len(hook), NFTA_HOOK_HOOKNUM);
  return (family == NFPROTO_IPV4 || family == NFPROTO_INET) && number != nullptr &&
         ntohl(nla_get_u32(number)) == NF_INET_FORWARD && ntohl(nla_get_u32(policy)) == NF_DROP;
}

bool any_nftables_chain(bool (*matches)(nlmsghdr* chain)) {
  const NetlinkSocket socket(nl_socket_alloc(), nl_socket_free);
  // A kernel without nftables refuses the connection or the request, and has no chain.
  if (nl_connect(socket.get(), NETLINK_NETFILTER) != 0) return false;
  bool found = false;
  for_each_reply(socket.get(), NFNL_SUBSYS_NFTABLES << 8 | NFT_MSG_GETCHAIN,
                 nfgenmsg{.nfgen_family = NFPROTO_UNSPEC, .version = NFNETLINK_V0},
                 [&](nlmsghdr* chain) { found = found || matches(chain); });
  return found;
}

}  // namespace

Netlink::Netlink() : socket_(open_socket()) {}

KernelRoutes Netlink::dump_routes(const std::vector<Prefix>& ranges) {
  KernelRoutes routes;
  // This opens a socket of its own, so that another thread may call it.
  check(for_each_reply(open_socket().get(), RTM_GETROUTE, rtmsg{.rtm_family = AF_UNSPEC},
                       [&](nlmsghdr* header) { note_route(header, ranges, routes); }));
  return routes;
}

KernelView Netlink::dump_with(const KernelRoutes& routes) {
  // A dump has a socket of its own, so that the rest of a broken one is never taken for a reply.
  const NetlinkSocket socket = open_socket();
  const Fd control(check_syscall(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "make a socket"));
  KernelView view{.routes = routes.ipv4};
  nl_cache* cache = nullptr;
  check(rtnl_link_alloc_cache(socket.get(), AF_UNSPEC, &cache));
  consume<rtnl_link>(cache, [&](rtnl_link* raw) {
    KernelLink& link = view.links.emplace_back(read_link(raw));
    link.hardware = read_hardware(control.get(), link);
    link.has_ipv6_default_route = contains(routes.links_with_ipv6_default, link.index);
  });
  check(rtnl_addr_alloc_cache(socket.get(), &cache));
  consume<rtnl_addr>(cache, [&](rtnl_addr* raw) { read_address(view, raw); });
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
  change_link(socket_.get(), link_index, rtnl_link_set_flags, IFF_UP);
}

void Netlink::set_down(int link_index) {
  change_link(socket_.get(), link_index, rtnl_link_unset_flags, IFF_UP);
}

void Netlink::set_mtu(int link_index, int mtu) {
  change_link(socket_.get(), link_index, rtnl_link_set_mtu, static_cast<unsigned>(mtu));
}

NetlinkEvents::NetlinkEvents() : socket_(open_socket()) {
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

bool has_nftables_chains() {
  return any_nftables_chain([](nlmsghdr*) { return true; });
}

bool forward_policy_drops() { return any_nftables_chain(drops_forwarded); }

}  // namespace gcipu
