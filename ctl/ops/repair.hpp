#pragma once

#include "ctl/ops/job_guard.hpp"

namespace gcipu {

struct RepairOptions {
  int unit = 0;
  /// The new machine's, as on its label. It may be the old one's, if that has been mended.
  std::optional<Mac> bmc_mac;
  bool allows_unchecked_path = false;
};

/// Takes a machine from its fault to a working replacement. Each step looks before it acts, so
/// another run goes on from where this one has stopped.
void repair_unit(JobGuard& guard, const RepairOptions& options);

/// Waits until the old machine has gone and a new one answers, and gives that one the unit.
void fit_newcomer(const Site& site, const RepairOptions& options, Console& console);

/// A unit that is under repair, as the daemon has it now.
struct RepairView {
  /// Throws Error if the repair has been given up.
  RepairView(api::Status its_status, int number);

  api::Status status;
  api::Unit unit;
  api::Repair repair;

  /// The parts of this kind that answer, and are in no unit.
  std::vector<Mac> spare(api::Role role) const;
};

}  // namespace gcipu
