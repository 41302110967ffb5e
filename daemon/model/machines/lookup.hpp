#pragma once

#include "daemon/model/state.hpp"

// Finds what an admin names. Each function throws Error if there is no such thing.
namespace gcipu {

/// Takes a number or a serial.
const Unit& find_unit(const State& state, const std::string& name);
std::set<int> find_numbers(const State& state, const std::vector<int>& units);
/// Takes a short line of text. `key` names it in the error.
std::string read_label(const std::string& text, const char* key);

/// Returns the one part that a MAC names, or else the known BMC and gateway of a unit.
std::vector<Mac> find_parts(const State& state, const std::string& target);
Mac find_bmc(const State& state, const std::string& target);

// The rest do not throw.

/// Whether any BMC or gateway has this serial.
bool has_serial(const Devices& devices, std::string_view serial);

/// The devices of one role that have each serial, by its chassis_form().
using BySerial = std::map<std::string, std::vector<Mac>>;
BySerial devices_by_serial(const Devices& devices, Role role);

/// Returns nothing when two devices claim the serial, because duplicates are never merged.
std::optional<Mac> only_one(const BySerial& devices, const std::string& serial);

}  // namespace gcipu
