#include "daemon/model/machines/maintenance.hpp"

#include "common/api/warning_table.hpp"
#include "common/base/error.hpp"
#include "common/base/names.hpp"

namespace gcipu {
namespace {

std::string describe_lock(const api::Maintenance& lock) {
  return fmt::format("the pod is locked for the {}, which {} began at {}", lock.task, lock.user,
                     lock.since);
}

}  // namespace

std::vector<api::Write> unverified_writes(const State& state, const Focus& focus) {
  std::vector<api::Write> writes;
  for (const Unit& unit : focus.of(state.units)) {
    const Device* bmc = device_of(unit.bmc, state.devices);
    if (bmc == nullptr || bmc->write.log.empty()) continue;
    using api::WriteState;
    writes.push_back({unit.number, bmc->write.is_running ? WriteState::writing : WriteState::failed,
                      bmc->write.log});
  }
  return writes;
}

void refuse_under_lock(const State& state) {
  if (state.maintenance) throw Error(describe_lock(*state.maintenance), maintenance_fix);
}

bool end_overdue_key_changes(State& state, Time now) {
  bool are_any_left = false;
  for (auto& [mac, device] : state.devices) {
    Trust& trust = device.trust;
    if (!trust.certificate.may_change && !trust.ssh_key.may_change) continue;
    const Unit* unit = unit_with(state.units, mac);
    const Device* bmc = unit != nullptr ? device_of(unit->bmc, state.devices) : nullptr;
    if (bmc != nullptr && bmc->write.is_running)
      trust.keys_may_change_until = now + key_change_time;
    if (now > trust.keys_may_change_until)
      trust.certificate.may_change = trust.ssh_key.may_change = false;
    are_any_left |= now <= trust.keys_may_change_until;
  }
  return are_any_left;
}

Warnings maintenance_warnings(const State& state, const Focus& focus) {
  Warnings warnings;
  if (const auto& lock = state.maintenance) {
    const bool is_partial = lock->units && lock->units->size() < state.units.size();
    const auto& row = is_partial ? warn.units_locked : warn.maintenance;
    warnings.push_back(row({}, describe_lock(*lock), maintenance_fix));
  }
  for (const api::Repair& repair : state.repairs)
    warnings.push_back(warn.repair({.unit = repair.unit}, repair.unit, repair.user, repair.since));
  for (const api::Write& write : unverified_writes(state, focus)) {
    if (write.state == api::WriteState::failed)
      warnings.push_back(warn.upgrade_failed({.unit = write.unit}, write.unit));
  }
  return warnings;
}

}  // namespace gcipu
