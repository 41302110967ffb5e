#include "common/host/exposure.hpp"

#include "common/host/legacy_iptables.hpp"
#include "common/host/netlink.hpp"

namespace gcipu {

std::optional<Warning> find_exposure(const KernelView& kernel, const std::set<int>& our_links) {
  const KernelLink* routing = find_where(kernel.links, [&](const KernelLink& link) {
    return link.forwards && link.carrier && link.name != "lo" && !our_links.contains(link.index);
  });
  if (routing == nullptr || forward_policy_drops() || legacy_forward_chain_drops())
    return std::nullopt;
  return Warning{
      "pod-exposed", "",
      fmt::format(
          "this host routes packets from {}, so that network can reach the machines directly",
          routing->name),
      "run `sysctl net.ipv4.ip_forward=0`, or make the firewall's forward policy drop; our port "
      "forwarding needs neither"};
}

}  // namespace gcipu
