#pragma once

#include "daemon/model/state.hpp"

// Puts the pod together: admits devices, joins them into machines, and gives each its unit.
namespace gcipu {

void assemble_units(State& state, const Settings& settings);

/// Whether a BMC without a unit would take another's place, if that one fell silent.
bool has_possible_heir(const State& state);

/// Gives each gateway the serial of the BMC that its metrics name, if they name exactly one.
void match_serials(Devices& devices);

/// Admits the devices that are pinned or in a unit, and others while the pod has room for them.
void admit_devices(Devices& devices, const Units& units, const std::vector<Pin>& pins);

}  // namespace gcipu
