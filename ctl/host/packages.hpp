#pragma once

#include <string>
#include <vector>

#include "ctl/base/system/process.hpp"

// The host's package manager: apt, dnf or yum.
namespace gcipu {

/// The packages that hold these programs on this host.
Words packages_with(const Words& programs);

/// The commands that install them without asking. Only the last must succeed. The list is empty if
/// the host has none of those managers.
std::vector<Command> commands_to_install(const Words& programs);

/// Tells a person how to install them.
std::string advice_to_install(const Words& programs);

}  // namespace gcipu
