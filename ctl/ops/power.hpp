#pragma once

#include <string>
#include <vector>

#include "ctl/base/terminal/command_line.hpp"
#include "ctl/base/terminal/console.hpp"
#include "ctl/machines/ssh/remote.hpp"

namespace gcipu {

enum class PowerVerb { on, off, cycle };

/// A phrase such as "power off unit 2".
std::string describe_power(PowerVerb verb, const std::vector<api::Unit>& units);
/// Asks for consent to power off or cycle the units. Throws Error if it is not given.
void confirm_power(Console& console, PowerVerb verb, const std::vector<api::Unit>& units);

struct PowerOptions {
  /// The power is cut with no shutdown first.
  bool hard = false;
  /// The seconds between two machines of one rack being powered on. If this is not set, it is 2 in
  /// a switched pod, and 0 in Direct Attach.
  std::optional<double> stagger;
};

/// The option that sets PowerOptions::stagger.
Option stagger_option(PowerOptions& options);

/// Either the state that a unit has reached, or why it has not.
struct PowerResult {
  int unit = 0;
  std::optional<api::Power> power;
  std::optional<Error> error;
};
BOOST_DESCRIBE_STRUCT(PowerResult, (), (unit, power, error))

/// Switches the units, and waits until each is seen in its new state. Throws Error
/// only for a cause that would fail them all alike.
std::vector<PowerResult> change_power(Console& console, const std::string& socket, PowerVerb verb,
                                      const PowerOptions& options,
                                      const std::vector<api::Unit>& units);

int power_exit_status(const std::vector<PowerResult>& results);

}  // namespace gcipu
