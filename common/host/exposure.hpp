#pragma once

#include <optional>
#include <set>

#include "common/api/warning.hpp"
#include "common/host/kernel_view.hpp"

namespace gcipu {

/// Whether the FORWARD chain of the iptables that came before nftables drops by default, by its
/// policy or by a rule that rejects everything. It needs CAP_NET_ADMIN and CAP_NET_RAW.
bool legacy_forward_chain_drops();

/// Whether the firewall lets the host route packets. It is read only if some link would route them.
bool firewall_allows_routing(const KernelView& kernel);

/// Warns if some other link routes packets, which a permissive firewall would let into the pod.
std::optional<Warning> find_exposure(const KernelView& kernel, const std::set<int>& our_links);

}  // namespace gcipu
