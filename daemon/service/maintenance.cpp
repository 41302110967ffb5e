#include "daemon/service/maintenance.hpp"

#include "common/containers.hpp"
#include "common/names.hpp"

namespace gcipu {
namespace {

std::string describe_lock(const Maintenance& lock) {
  return fmt::format("the pod is locked for the {}, which {} began at {}", lock.task, lock.user,
                     lock.since);
}

}  // namespace

std::vector<UnitWrite> unverified_writes(const State& state) {
  std::vector<UnitWrite> writes;
  for (const Unit& unit : state.roster) {
    const Device* bmc = device_of(unit.bmc, state.devices);
    if (bmc != nullptr && !bmc->write_log.empty()) writes.push_back({unit.number, bmc});
  }
  return writes;
}

void refuse_under_lock(const State& state) {
  if (state.maintenance) throw Error(describe_lock(*state.maintenance), maintenance_fix);
}

void lapse_repins(State& state, Time now) {
  for (auto& [mac, device] : state.devices) {
    if (!device.may_repin_certificate && !device.may_repin_ssh_key) continue;
    const Unit* unit = unit_with(state.roster, mac);
    const Device* bmc = unit != nullptr ? device_of(unit->bmc, state.devices) : nullptr;
    if (bmc != nullptr && bmc->is_being_written) device.repin_until = now + repin_time;
    if (now > device.repin_until) device.may_repin_certificate = device.may_repin_ssh_key = false;
  }
}

Warnings maintenance_warnings(const State& state) {
  Warnings warnings;
  if (state.maintenance)
    warnings.push_back({"maintenance", "", describe_lock(*state.maintenance), maintenance_fix});
  for (const auto& [unit, bmc] : unverified_writes(state)) {
    if (bmc->is_being_written) continue;
    warnings.push_back(
        {"upgrade-failed", fmt::format("unit {}", unit),
         fmt::format("the last write of unit {}'s firmware was not verified", unit),
         fmt::format("do not force its standby image to boot; run `rack_tool upgrade --unit {}`",
                     unit)});
  }
  return warnings;
}

}  // namespace gcipu
