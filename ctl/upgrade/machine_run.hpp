#pragma once

#include "ctl/upgrade/plan.hpp"

namespace gcipu {

/// Writes one machine, or follows its writer, and verifies it. `report` is its item of
/// plan.report(). A failure is reported and left there; only Interrupted is thrown.
void upgrade_machine(const UpgradePlan& plan, const MachinePlan& machine, const Rack& rack,
                     Console& console, MachineReport& report);

}  // namespace gcipu
