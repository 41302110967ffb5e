#pragma once

#include "tests/simulation/world.hpp"
#include "tests/unit/helpers.hpp"

namespace gcipu::simulation {

using test::error_of;
using test::has;

/// A pod that has come up by itself.
template <int Count>
struct Ready : World {
  Ready() : World(Count) {
    boot();
    REQUIRE(becomes_right());
  }
};

/// A pod with nothing started yet.
template <int Count>
struct Cabled : World {
  Cabled() : World(Count) {}
};

}  // namespace gcipu::simulation
