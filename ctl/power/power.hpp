#pragma once

#include <string>
#include <vector>

#include "ctl/remote/remote.hpp"
#include "ctl/terminal/console.hpp"

namespace gcipu {

enum class PowerVerb { on, off, cycle };

/// Off and cycle need a yes. Throws Error without one.
void confirm_power(Console& console, PowerVerb verb, const std::vector<Json>& units);

/// On all the units at once, each until its new state is seen. One item for each: its unit, and its
/// state or an error. Throws Error only for what would fail them all alike.
Json change_power(Console& console, const std::string& socket, PowerVerb verb, bool hard,
                  const std::vector<Json>& units);

int power_exit_status(const Json& results);

}  // namespace gcipu
