#pragma once

#include <array>
#include <string>

#include "common/json_fwd.hpp"
#include "ctl/terminal/table.hpp"

// The daemon's replies, for people.
namespace gcipu {

/// Each part's key in a unit's record, and its name for people.
inline constexpr std::array<std::pair<const char*, const char*>, 3> part_names{
    {{"bmc", "BMC"}, {"gateway", "gateway"}, {"rnic", "RNIC"}}};

std::string status_view(const Json& status);
std::string rack_view(const Json& units);
std::string forwarding_view(const Json& forwarding);
std::string warnings_view(const Json& warnings);
std::string unit_view(const Json& details);
std::string leases_view(const Json& reply);
std::string event_view(const Json& event);

bool has_warning(const Json& status, std::string_view code);

/// Such as "3 of 4 machines ready".
std::string readiness(const Json& status);

/// A member as safe text, or "-" if it is unknown.
std::string shown(const Json& object, const char* key);
/// The object's state, in its colour.
Cell state_cell(const Json& object);

}  // namespace gcipu
