#include "daemon/model/watch/verdict.hpp"

#include "common/containers.hpp"
#include "common/racks.hpp"
#include "common/warning_table.hpp"

namespace gcipu {
namespace {

/// A job needs a machine's gateway and RNIC, but not its BMC.
bool can_serve_job(const api::Unit& unit) {
  if (unit.state != api::UnitState::degraded && unit.state != api::UnitState::incomplete)
    return unit.state == api::UnitState::ready;
  return unit.gateway && unit.gateway->state == api::PartState::up &&
         (unit.rnic.state == api::PartState::up || !unit.rnic.reachable);
}

bool stops_jobs(std::string_view code, api::FabricKind fabric) {
  // In a switched pod, V-IPU can still make partitions of the machines that are left.
  if (code == warn.vipu_outdated.code) return fabric == api::FabricKind::direct;
  return code == warn.controller_down.code || code == warn.ipuof_down.code ||
         code == warn.master_disabled.code || code == warn.cables_swapped.code;
}

}  // namespace

api::CheckPod::Reply judge_pod(const api::Status& status) {
  std::vector<std::string> critical;
  std::vector<std::string> lesser;
  if (status.maintenance)
    critical.push_back("the pod is locked for the " + status.maintenance->task);
  const auto enabled =
      filtered(status.units, [](auto& u) { return u.state != api::UnitState::disabled; });
  if (enabled.empty()) critical.emplace_back("every unit is disabled");
  std::map<std::pair<bool, api::UnitState>, std::vector<int>> unready;
  for (const api::Unit& unit : enabled) {
    if (unit.state != api::UnitState::ready)
      unready[{can_serve_job(unit), unit.state}].push_back(unit.unit);
  }
  for (const auto& [key, units] : unready) {
    const bool is_one = units.size() == 1;
    (key.first ? lesser : critical)
        .push_back(fmt::format("{} {} {} {}", is_one ? "unit" : "units", as_ranges(units),
                               is_one ? "is" : "are", name_of(key.second)));
  }
  for (const api::Warning& warning : status.warnings)
    (stops_jobs(warning.code, status.fabric) ? critical : lesser).push_back(warning.message);

  const auto level = !critical.empty() ? api::CheckLevel::critical
                     : !lesser.empty() ? api::CheckLevel::warning
                                       : api::CheckLevel::ok;
  append(critical, lesser);
  return {level, critical, readiness(status)};
}

}  // namespace gcipu
