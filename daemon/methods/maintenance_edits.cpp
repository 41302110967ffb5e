#include "daemon/methods/maintenance_edits.hpp"

#include <algorithm>
#include <climits>

#include "common/text.hpp"
#include "daemon/methods/methods.hpp"
#include "daemon/service/maintenance.hpp"

namespace gcipu {
namespace {

std::string read_label(const Json& in, const char* key) {
  std::string text = string_member(in, key);
  if (!text.empty() && printable(text) == text) return text;
  throw Error(ErrorKind::invalid_argument, fmt::format("the {} is not a short line of text", key),
              "give 1 to 120 printable characters");
}

std::string read_path(const Json& in, const char* key) {
  std::string path = string_member(in, key);
  const auto is_control = [](unsigned char c) { return c < ' '; };
  if (path.starts_with('/') && path.size() < PATH_MAX && std::ranges::none_of(path, is_control))
    return path;
  throw Error(ErrorKind::invalid_argument, fmt::format("the {} is not a whole path", key),
              "give one that starts with /");
}

void open_for_repin(State& state, const std::string& target) {
  for (const Mac& mac : find_parts(state, target)) {
    Device& device = state.devices.at(mac);
    device.may_repin_certificate = device.role == Role::bmc;
    device.may_repin_ssh_key = true;
    device.repin_until = Clock::now() + repin_time;
  }
}

}  // namespace

Event set_release(PodService& service, const Json& in) {
  State& state = service.state();
  const ChosenRelease release{read_label(in, "version"), read_path(in, "folder")};
  if (state.release != release) refuse_under_lock(state);
  state.release = release;
  return {.name = "release", .message = "the release in use is " + release.version};
}

Event begin_maintenance(PodService& service, const Json& in, const std::string& user) {
  State& state = service.state();
  const std::string task = read_label(in, "task");
  if (!state.maintenance) state.maintenance = {task, printable(user), timestamp()};
  if (state.maintenance->task != task) refuse_under_lock(state);
  return {.name = "maintenance-began", .message = "the pod is locked for the " + task};
}

Event end_maintenance(PodService& service, const Json& /*in*/) {
  for (const auto& [unit, bmc] : unverified_writes(service.state())) {
    if (!bmc->is_being_written) continue;
    throw Error(fmt::format("unit {}'s firmware may still be being written", unit),
                "run `rack_tool upgrade`, which waits for the writer");
  }
  service.state().maintenance.reset();
  return {.name = "maintenance-ended", .message = "the maintenance lock is lifted"};
}

Event begin_write(PodService& service, const Json& in) {
  State& state = service.state();
  const int unit = numbered_unit(service, in).number;
  const std::string log = read_path(in, "log");
  Device& bmc = state.devices.at(find_bmc(state, std::to_string(unit)));
  if (!state.maintenance) throw Error("the pod is not locked", "call BeginMaintenance first");
  if (bmc.is_being_written && bmc.write_log != log)
    throw Error(fmt::format("unit {} has a writer already", unit),
                "call EndWrite when it has gone");
  bmc.write_log = log;
  bmc.is_being_written = true;
  open_for_repin(state, std::to_string(unit));
  return {.name = "write-began",
          .message = fmt::format("unit {}'s firmware is being written", unit),
          .unit = unit};
}

Event end_write(PodService& service, const Json& in) {
  State& state = service.state();
  const int unit = numbered_unit(service, in).number;
  Device& bmc = state.devices.at(find_bmc(state, std::to_string(unit)));
  lapse_repins(state, Clock::now());
  bmc.is_being_written = false;
  const bool verified = member(in, "verified") == true;
  if (verified) bmc.write_log.clear();
  return {.name = "write-ended",
          .message = fmt::format("the write of unit {}'s firmware {}", unit,
                                 verified ? "is verified" : "has failed"),
          .unit = unit};
}

Event allow_repin(PodService& service, const Json& in) {
  const std::string target = string_member(in, "target");
  open_for_repin(service.state(), target);
  return {.name = "repin-allowed",
          .message = fmt::format("{} may come back with new keys, once", printable(target))};
}

}  // namespace gcipu
