#pragma once

#include "ctl/ops/job_guard.hpp"

namespace gcipu {

enum class PowerVerb { on, off, cycle };

struct PowerOptions {
  /// The power is cut with no shutdown first.
  bool hard = false;
  /// The seconds between two machines of one rack being powered on. If this is not set, it is 2 in
  /// a switched pod, and 0 in Direct Attach.
  std::optional<double> stagger;
  Caution caution = Caution::always;
};

/// Either the state that a unit has reached, or why it has not.
struct PowerResult {
  int unit = 0;
  std::optional<api::Power> power;
  std::optional<Error> error;
};
BOOST_DESCRIBE_STRUCT(PowerResult, (), (unit, power, error))

/// Switches the units, and waits until each is seen in its new state. Throws Error
/// only for a cause that would fail them all alike.
std::vector<PowerResult> change_power(JobGuard& guard, PowerVerb verb, const PowerOptions& options,
                                      const std::vector<api::Unit>& units);

}  // namespace gcipu
