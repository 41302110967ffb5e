#pragma once

#include "ctl/ops/job_guard.hpp"
#include "ctl/ops/upgrade/plan.hpp"

namespace gcipu {

/// Takes the lock that keeps two runs from acting on one plan, or throws Error.
Fd lock_release(const Client& daemon);

/// Makes the plan's refusals.
void check_upgrade_path(JobGuard& guard, const UpgradePlan& plan);
/// Does that, and gets leave for its writes. Returns false in a dry run.
bool clear_upgrade(JobGuard& guard, const UpgradePlan& plan, Caution caution);

/// Puts the release in use, and writes and verifies the machines under the maintenance lock. It
/// notes each outcome in `plan`, and throws Error unless all the machines were verified.
void carry_out(UpgradePlan& plan, const Rack& rack, Console& console);

/// Writes one machine, or follows its writer, and verifies it. A failure is printed and noted in
/// `machine`. Only Interrupted is thrown.
void upgrade_machine(const UpgradePlan& plan, MachineUpgrade& machine, const Rack& rack,
                     Console& console);

/// Lifts the lock of an upgrade that was cut short. Throws Error while a writer runs. With `force`,
/// a writer whose log has gone is taken to have ended.
void give_up_upgrade(Client& daemon, bool force);

}  // namespace gcipu
