#pragma once

#include "ctl/host/import/inventory.hpp"

// Works out which of a DHCP server's fixed leases are for machines, and for which of their parts.
namespace gcipu {

/// The address patterns of the BMCs, the gateways and the RNICs.
using Patterns = std::array<std::string, 3>;

/// The patterns that the leases follow: the vendor's if they fit, or else those of the leases whose
/// names say which part they are. Returns nothing if there is no sign of a pod.
std::optional<Patterns> guess_patterns(const std::vector<FixedLease>& leases);

/// Returns the place of each lease, or nothing for one that is no machine's. Throws Error if a
/// lease's name contradicts its address.
std::vector<std::optional<Place>> place_leases(const std::vector<FixedLease>& leases,
                                               const Patterns& patterns);

}  // namespace gcipu
