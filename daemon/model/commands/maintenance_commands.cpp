#include <climits>

#include "common/text/text.hpp"
#include "daemon/model/commands/commands.hpp"
#include "daemon/model/machines/lookup.hpp"
#include "daemon/model/machines/maintenance.hpp"

namespace gcipu {
namespace {

std::string read_path(const std::string& path, const char* key) {
  const auto is_control = [](unsigned char c) { return c < ' '; };
  if (path.starts_with('/') && path.size() < PATH_MAX && std::ranges::none_of(path, is_control))
    return path;
  throw Error(ErrorKind::invalid_argument, fmt::format("the {} is not a whole path", key),
              "give one that starts with /");
}

}  // namespace

Event Commands::operator()(const api::SetRelease& command) const {
  const api::Release release{read_label(command.version, "version"),
                             read_path(command.folder, "folder")};
  if (state.release != release) refuse_under_lock(state);
  state.release = release;
  return {.name = "release", .message = "the release in use is " + release.version};
}

Event Commands::operator()(const api::BeginMaintenance& command) const {
  return lock(command.task, std::nullopt);
}

Event Commands::operator()(const api::LockUnits& command) const {
  return lock(command.task, find_numbers(state, command.units));
}

Event Commands::lock(const std::string& task, const std::optional<std::set<int>>& units) const {
  if (!state.maintenance)
    state.maintenance = {read_label(task, "task"), legible(call.user), timestamp(moment.wall),
                         std::vector<int>()};
  if (state.maintenance->task != task) refuse_under_lock(state);
  auto& locked = state.maintenance->units;
  if (units && locked) {
    std::set<int> all = *units;
    all.insert(locked->begin(), locked->end());
    locked->assign(all.begin(), all.end());
  } else {
    locked.reset();
  }
  return {.name = "maintenance-began", .message = "the pod is locked for the " + task};
}

Event Commands::operator()(const api::BeginRepair& command) const {
  const api::Unit& unit = shown_unit(command.unit);
  const std::string message = fmt::format("unit {} is under repair", unit.unit);
  if (find_by(state.repairs, &api::Repair::unit, unit.unit) != nullptr) return {.message = message};
  api::Repair repair{unit.unit, legible(call.user), timestamp(moment.wall)};
  // A sound machine that V-IPU does not have yet is the replacement already.
  const bool is_replacement = report.status.vipu_units && unit.state == api::UnitState::ready &&
                              !is_vipu_member(report.status, unit.unit);
  if (unit.bmc && unit.bmc->address && !is_replacement) repair.bmc = unit.bmc->mac;
  if (unit.gateway && unit.gateway->address && !is_replacement) repair.gateway = unit.gateway->mac;
  for (const api::Unassigned& device : report.status.unassigned) {
    const auto gone = unit.gateway ? unit.gateway->down_since : std::nullopt;
    if (device.role && !(gone && report.unassigned_since.at(device.mac) > *gone))
      repair.bystanders.push_back(device.mac);
  }
  state.repairs.push_back(repair);
  // The repair now says why it is away, and its parts must be watched for the newcomer.
  numbered_unit(unit.unit).disabled = false;
  numbered_unit(unit.unit).disabled_reason.clear();
  return {.name = "repair-began", .message = message, .unit = unit.unit};
}

Event Commands::operator()(const api::EndMaintenance&) const {
  for (const api::Write& write : unverified_writes(state, Focus::on_all(state.units.size()))) {
    if (write.state != api::WriteState::writing) continue;
    throw Error(fmt::format("unit {}'s firmware may still be being written", write.unit),
                "run `rack_tool upgrade`, which waits for the writer");
  }
  state.maintenance.reset();
  return {.name = "maintenance-ended", .message = "the maintenance lock is lifted"};
}

Event Commands::operator()(const api::BeginWrite& command) const {
  const int unit = numbered_unit(command.unit).number;
  const std::string log = read_path(command.log, "log");
  Device& bmc = state.devices.at(find_bmc(state, std::to_string(unit)));
  if (!state.maintenance) throw Error("the pod is not locked", "call BeginMaintenance first");
  if (bmc.write.is_running && bmc.write.log != log)
    throw Error(fmt::format("unit {} has a writer already", unit),
                "call EndWrite when it has gone");
  bmc.write = {.log = log, .is_running = true};
  allow_key_changes(std::to_string(unit));
  return {.name = "write-began",
          .message = fmt::format("unit {}'s firmware is being written", unit),
          .unit = unit};
}

Event Commands::operator()(const api::EndWrite& command) const {
  const int unit = numbered_unit(command.unit).number;
  Device& bmc = state.devices.at(find_bmc(state, std::to_string(unit)));
  end_overdue_key_changes(state, moment.now);
  bmc.write.is_running = false;
  if (command.verified) bmc.write.log.clear();
  return {.name = "write-ended",
          .message = fmt::format("the write of unit {}'s firmware {}", unit,
                                 command.verified ? "is verified" : "has failed"),
          .unit = unit};
}

}  // namespace gcipu
