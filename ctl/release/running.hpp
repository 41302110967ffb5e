#pragma once

#include "ctl/release/release.hpp"
#include "ctl/remote/remote.hpp"

namespace gcipu {

/// Asks the tool of `release`, or the site's profile, which release a machine runs. Returns nothing
/// if they do not say. Throws Error if the machine cannot be asked.
std::optional<Version> read_running_release(const Rack& rack, const api::Unit& unit,
                                            const std::optional<Release>& release);

/// Reads what `rack_tool status --show-running-version --show-json` prints for one machine.
std::optional<Version> running_release_in(const std::string& printed);

}  // namespace gcipu
