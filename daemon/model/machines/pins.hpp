#pragma once

#include "daemon/model/state.hpp"

namespace gcipu {

/// Returns one pin for each pinned unit. The settings' pins beat those from `gcctl unit assign`.
std::vector<Pin> pins_in_force(const Settings& settings, const State& state);

/// Fills each field that `pin` lacks.
void fill_pin(Pin& pin, const Pin& from);

}  // namespace gcipu
