#pragma once

#include <functional>
#include <numeric>
#include <vector>

#include "common/base/containers.hpp"

namespace gcipu {

/// Some of the pod's units. The state and the status list the units in the same order, so it names
/// them by their places in those lists.
struct Focus {
  /// They are in ascending order.
  std::vector<size_t> places;

  static Focus on_all(size_t units) {
    Focus all{std::vector<size_t>(units)};
    std::iota(all.places.begin(), all.places.end(), 0);
    return all;
  }

  /// Returns references to them, in either list.
  template <typename Units>
  auto of(Units& units) const {
    return transformed(places, [&](size_t place) { return std::ref(units.at(place)); });
  }
};

}  // namespace gcipu
