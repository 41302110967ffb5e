#pragma once

#include "daemon/model/focus.hpp"
#include "daemon/model/state.hpp"

// What follows from the maintenance lock, from firmware writes and from repairs.
namespace gcipu {

std::vector<api::Write> unverified_writes(const State& state, const Focus& focus);

/// Throws Error while the lock is held.
void refuse_under_lock(const State& state);

/// Withdraws each permission to change keys whose time is up. A running write extends the time.
/// Returns whether any is left.
bool end_overdue_key_changes(State& state, Time now);

Warnings maintenance_warnings(const State& state, const Focus& focus);

}  // namespace gcipu
