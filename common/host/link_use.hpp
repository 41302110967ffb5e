#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/host/kernel_view.hpp"

// What else on the host depends on a link or a range of addresses.
namespace gcipu {

struct LinkUse {
  /// This completes the sentence "it ...". It is empty when the link is free.
  std::string reason;
  /// How an admin frees the link.
  std::string release;
  /// Whether this use keeps the link from serving a pod as well.
  bool is_exclusive = false;
  bool is_uplink = false;
};

/// Any host may give itself one of these, so they are no sign of use.
inline constexpr Prefix ipv4_link_local{{0xa9fe0000}, 16};

/// `ours` are the addresses that do not count as someone else's.
LinkUse find_other_use(const KernelLink& link, const std::vector<Prefix>& ours,
                       const KernelView& kernel);

/// A switched pod's link may have other uses. The uplink is taken for the pod's only if the site
/// has put the pod's address there, since a typing slip must never bring DHCP to the site's LAN.
inline bool can_be_shared(const LinkUse& use, bool has_pod_address) {
  return use.is_uplink ? has_pod_address : !use.is_exclusive;
}

/// Describes a route of any table that covers part of `range`, apart from those of `our_links`.
std::optional<std::string> find_overlap(const Prefix& range, const std::set<int>& our_links,
                                        const KernelView& kernel);

/// The link of the main table's best default route, or null.
const KernelLink* default_route_link(const KernelView& kernel);

}  // namespace gcipu
