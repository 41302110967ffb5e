#pragma once

#include "ctl/upgrade/plan.hpp"

namespace gcipu {

/// Held from before the plan is made, so that two runs cannot both act on it. The daemon allows
/// one release at a time, so a lock on its folder is enough. Throws Error.
Fd claim_upgrade(const std::string& release_folder);

/// Puts the release in use, and writes and verifies the machines under the maintenance lock. It
/// fills in `report`, which starts as plan.report(), and throws Error unless all were verified.
void carry_out(const UpgradePlan& plan, const Rack& rack, Console& console, UpgradeReport& report);

/// Lifts the lock of an upgrade that was cut short. Throws Error while a writer runs. With `force`,
/// one whose log has gone is taken to have ended.
void give_up_upgrade(Client& client, bool force);

}  // namespace gcipu
