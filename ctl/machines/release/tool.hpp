#pragma once

#include "ctl/machines/rack.hpp"
#include "ctl/machines/release/release.hpp"

// The release's own rack_tool.py. It runs as the release's user, and each call throws Error if it
// cannot.
namespace gcipu {

/// With any but `direct`, the passwords of machine_flag() are hidden in the tool's output.
enum class ToolOutput { direct, blotted, logged };

/// The arguments are passed on a descriptor, since they may hold passwords.
Command tool_command(const Release& release, const Words& arguments,
                     ToolOutput output = ToolOutput::direct);

/// The --ipum flag and its seven words.
Words machine_flag(const Rack& rack, const api::Unit& unit, const std::string& name = {});

/// This is thrown when the tool does not start because a Python module is missing.
class LacksModule : public Error {
 public:
  LacksModule(const Release& release, const std::string& name);
  std::string module;
};

void check_tool_starts(const Release& release);

/// The release's own list of Python packages, if it has one.
std::optional<std::string> requirements_of(const Release& release);
/// Installs into a virtual environment in the release's folder, which its tool then runs in.
void install_packages(const Release& release, const Words& pip_arguments);

/// Asks the tool of `release`, or the site's profile, which release a machine runs. Returns nothing
/// if they do not say. Throws Error if the machine cannot be asked.
std::optional<Version> read_running_release(const Rack& rack, const api::Unit& unit,
                                            const std::optional<Release>& release);

/// Reads what `rack_tool status --show-running-version --show-json` prints for one machine.
std::optional<Version> running_release_in(const std::string& printed);

}  // namespace gcipu
