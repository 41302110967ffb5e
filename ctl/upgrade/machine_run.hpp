#pragma once

#include "ctl/upgrade/plan.hpp"

namespace gcipu {

/// Writes one machine, or follows its writer, and verifies it. `result` is its item of
/// plan.to_json(). A failure is reported and left there; only Interrupted is thrown.
void upgrade_machine(const UpgradePlan& plan, const MachinePlan& machine, const Rack& rack,
                     Console& console, Json& result);

}  // namespace gcipu
