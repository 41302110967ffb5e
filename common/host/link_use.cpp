#include "common/host/link_use.hpp"

namespace gcipu {
namespace {

/// A VPN replaces the default route with two /1s.
bool is_default(const KernelRoute& route) { return route.destination.length <= 1; }

std::string foreign_address(const KernelLink& link, const std::vector<Prefix>& ours) {
  for (const Prefix& address : link.addresses) {
    if (!contains(ours, address) && !ipv4_link_local.contains(address.address))
      return address.str();
  }
  return link.global_ipv6.empty() ? std::string() : link.global_ipv6.front();
}

}  // namespace

LinkUse find_other_use(const KernelLink& link, const std::vector<Prefix>& ours,
                       const KernelView& kernel) {
  if (!link.ethernet) return {"is not an Ethernet link", "put the port in Ethernet mode", true};
  if (const KernelLink* master = kernel.find(link.master_index)) {
    return {"is a port of " + master->name,
            fmt::format("free it with `ip link set {} nomaster`", link.name), true};
  }
  const std::string foreign = foreign_address(link, ours);
  if (link.has_ipv6_default_route || std::ranges::any_of(kernel.routes, [&](const auto& route) {
        return is_default(route) && route.link_index == link.index;
      })) {
    return {"carries a default route", "move the host's uplink to another link first",
            !foreign.empty(), true};
  }
  if (!foreign.empty()) {
    return {fmt::format("has the address {}, which is not ours", foreign),
            fmt::format("free it with `ip address del {} dev {}`", foreign, link.name)};
  }
  if (const KernelLink* upper = find_by(kernel.links, &KernelLink::lower_index, link.index)) {
    return {fmt::format("has the device {} on top", upper->name),
            fmt::format("free it with `ip link del {}`", upper->name)};
  }
  return {};
}

std::optional<std::string> find_overlap(const Prefix& range, const std::set<int>& our_links,
                                        const KernelView& kernel) {
  const KernelRoute* route = find_where(kernel.routes, [&](const KernelRoute& candidate) {
    return !is_default(candidate) && !our_links.contains(candidate.link_index) &&
           candidate.destination.overlaps(range);
  });
  if (route == nullptr) return std::nullopt;
  std::string text = fmt::format("the route to {}", route->destination);
  if (const KernelLink* link = kernel.find(route->link_index)) text += " on " + link->name;
  if (route->table != KernelRoute::main_table) text += fmt::format(" in table {}", route->table);
  return text;
}

const KernelLink* default_route_link(const KernelView& kernel) {
  const KernelRoute* best = nullptr;
  for (const KernelRoute& route : kernel.routes) {
    if (route.destination.length == 0 && route.table == KernelRoute::main_table &&
        route.link_index != 0 && (best == nullptr || route.metric < best->metric)) {
      best = &route;
    }
  }
  return best != nullptr ? kernel.find(best->link_index) : nullptr;
}

}  // namespace gcipu
