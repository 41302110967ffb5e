#include "common/host/exposure.hpp"

#include "common/api/warning_table.hpp"
#include "common/host/netlink.hpp"

namespace gcipu {

bool firewall_allows_routing(const KernelView& kernel) {
  return find_exposure(kernel, {}) && !forward_policy_drops() && !legacy_forward_chain_drops();
}

std::optional<Warning> find_exposure(const KernelView& kernel, const std::set<int>& our_links) {
  const KernelLink* routing = find_where(kernel.links, [&](const KernelLink& link) {
    return link.forwards && link.carrier && link.name != "lo" && !our_links.contains(link.index);
  });
  if (routing == nullptr) return std::nullopt;
  return warn.pod_exposed({}, routing->name);
}

}  // namespace gcipu
