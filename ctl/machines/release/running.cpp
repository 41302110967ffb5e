#include <set>

#include "common/base/containers.hpp"
#include "ctl/base/system/interrupt.hpp"
#include "ctl/machines/release/tool.hpp"

namespace gcipu {
namespace {

using namespace std::chrono_literals;

/// Only expectedVersions.ipumSoftware is documented, so any other ipumSoftware is taken.
void find_versions(const Json& value, std::set<Version>& found) {
  if (!value.is_structured()) return;
  for (auto it = value.begin(); it != value.end(); ++it) {
    const std::string key = value.is_object() ? lower_case(it.key()) : "";
    if (key.find("expected") != std::string::npos) continue;
    if (key == "ipumsoftware" && it->is_string()) {
      if (const auto version = Version::find_in(it->get<std::string>())) found.insert(*version);
    }
    find_versions(*it, found);
  }
}

}  // namespace

std::optional<Version> running_release_in(const std::string& printed) {
  std::set<Version> found;
  // Lines of its log may come first.
  for (size_t start = 0; start < printed.size() && found.empty();) {
    if (printed[start] == '[' || printed[start] == '{')
      find_versions(parse_json(std::string_view(printed).substr(start)).value_or(Json()), found);
    start = std::min(printed.find('\n', start), printed.size()) + 1;
  }
  return found.size() == 1 ? std::optional(*found.begin()) : std::nullopt;
}

std::optional<Version> read_running_release(const Rack& rack, const api::Unit& unit,
                                            const std::optional<Release>& release) {
  Remote gateway = rack.part_of(unit, api::Role::gateway);
  if (!from_profile("release_version").empty()) {
    const Finished answer = gateway.attempt("release_version", {}, 20s).finished;
    return answer.succeeded() ? Version::find_in(answer.out) : std::nullopt;
  }
  // The release's tool ignores the known SSH keys, so we check them before it gets a password.
  gateway.run("true", 20s);
  if (!release) return std::nullopt;
  Remote bmc = rack.part_of(unit, api::Role::bmc);
  if (!bmc.answers) throw Error(bmc.name + " does not answer", "see `gcctl status`");
  bmc.refresh_key();
  Words arguments{"status", "--show-running-version", "--show-json"};
  append(arguments, machine_flag(rack, unit));
  Command status = tool_command(*release, arguments);
  status.interruptible = true;
  // Its exit status may only mean that the versions differ.
  const Finished answer = run(status);
  check_interrupt();
  return running_release_in(answer.out);
}

}  // namespace gcipu
