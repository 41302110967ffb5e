#pragma once

#include "daemon/model/state.hpp"

// Finds what an admin names. Each function throws Error if there is no such thing.
namespace gcipu {

/// Takes a number or a serial.
const Unit& find_unit(const State& state, const std::string& name);

/// Returns the one part that a MAC names, or else the known BMC and gateway of a unit.
std::vector<Mac> find_parts(const State& state, const std::string& target);
Mac find_bmc(const State& state, const std::string& target);

/// Whether any BMC or gateway has this serial. This one does not throw.
bool has_serial(const Devices& devices, std::string_view serial);

}  // namespace gcipu
