#pragma once

#include "common/host/kernel_view.hpp"
#include "common/text/json_fwd.hpp"
#include "ctl/host/import/lease_places.hpp"

// Fits a switched pod's unfinished settings to the addresses that this host has already.
namespace gcipu {

bool says_switched(const Json& settings);

/// The patterns that the settings give, or else the vendor's for their count.
Patterns patterns_in(const Json& settings);

/// Makes a test of whether the pod's parts, or the vendor's scheme for it, have a use for a
/// network.
std::function<bool(const Prefix&)> pod_network_test(const Json& settings);

/// Names each link that the settings lack, if one link has an address in that network of the pod.
void recognise_links(Json& settings, const KernelView& kernel);

/// Takes a link's own addresses in the pod's networks as its slices, unless the settings give some,
/// and finds a range for newcomers if the vendor's lies outside those.
void keep_live_addresses(Json& settings, const KernelView& kernel);

/// The longest stretch of `range` in which the settings put nothing.
std::optional<Range> free_part_of(const Range& range, const Json& settings);

}  // namespace gcipu
