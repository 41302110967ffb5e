#pragma once

#include "common/text/json.hpp"
#include "daemon/model/state.hpp"

namespace gcipu {

/// Copies all of the state that can change while the pod's layout does not: the records of these
/// units, the partitions, the repairs and what is wrong now. Returns what that has changed in `to`,
/// as a change for the journal.
Json copy_condition(const State& from, State& to, const std::set<int>& units);

}  // namespace gcipu
