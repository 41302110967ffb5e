#pragma once

#include <optional>
#include <set>

#include "common/host/kernel_view.hpp"
#include "common/warning.hpp"

namespace gcipu {

/// A warning if the host would route packets from some other link into the pod.
std::optional<Warning> find_exposure(const KernelView& kernel, const std::set<int>& our_links);

}  // namespace gcipu
