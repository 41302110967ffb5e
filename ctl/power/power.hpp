#pragma once

#include <string>
#include <vector>

#include "ctl/remote/remote.hpp"
#include "ctl/terminal/console.hpp"

namespace gcipu {

enum class PowerVerb { on, off, cycle };

/// Asks for consent to power off or cycle the units. Throws Error if it is not given.
void confirm_power(Console& console, PowerVerb verb, const std::vector<api::Unit>& units);

/// Either the state that a unit has reached, or why it has not.
struct PowerResult {
  int unit = 0;
  std::optional<api::Power> power;
  std::optional<Error> error;
};
BOOST_DESCRIBE_STRUCT(PowerResult, (), (unit, power, error))

/// Switches all the units at once, and waits until each is seen in its new state. Throws Error
/// only for a cause that would fail them all alike.
std::vector<PowerResult> change_power(Console& console, const std::string& socket, PowerVerb verb,
                                      bool hard, const std::vector<api::Unit>& units);

int power_exit_status(const std::vector<PowerResult>& results);

}  // namespace gcipu
