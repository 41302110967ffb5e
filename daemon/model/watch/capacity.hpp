#pragma once

#include "daemon/model/report.hpp"
#include "daemon/model/state.hpp"

// What the pod as a whole can do, once each machine has its verdict.
namespace gcipu {

/// Marks each partition that has lost a machine, and puts all but our own withholdings in the
/// status. A job does not outlive its machine, so the mark stays when that comes back.
void show_partitions(State& state, Report& report);

/// Fills in the capacity and the check, and makes the pod's state agree with them.
void assess_capacity(Report& report);

}  // namespace gcipu
