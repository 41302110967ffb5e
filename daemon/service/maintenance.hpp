#pragma once

#include <vector>

#include "common/warning.hpp"
#include "daemon/store/state.hpp"

// What follows from the maintenance lock and from firmware writes. Pure.
namespace gcipu {

/// A firmware write that has not been verified.
struct UnitWrite {
  int unit = 0;
  const Device* bmc = nullptr;
};

std::vector<UnitWrite> unverified_writes(const State& state);

/// Throws Error while the lock is held.
void refuse_under_lock(const State& state);

/// Ends each leave to re-pin that has run out. A write that is under way keeps its unit's open.
void lapse_repins(State& state, Time now);

Warnings maintenance_warnings(const State& state);

}  // namespace gcipu
