#include "daemon/model/watch/verdict.hpp"

#include "common/api/warning_table.hpp"
#include "common/base/containers.hpp"
#include "common/settings/racks.hpp"

namespace gcipu {
namespace {

bool stops_jobs(std::string_view code, api::FabricKind fabric) {
  // In a switched pod, V-IPU can still make partitions of the machines that are left.
  if (code == warn.vipu_outdated.code) return fabric == api::FabricKind::direct;
  return code == warn.controller_down.code || code == warn.ipuof_down.code ||
         code == warn.master_disabled.code || code == warn.cables_swapped.code ||
         code == warn.card_missing.code || code == warn.card_without_driver.code ||
         code == warn.card_without_node.code || code == warn.no_cards.code;
}

}  // namespace

api::CheckPod::Reply judge_pod(const api::Status& status) {
  std::vector<std::string> critical;
  std::vector<std::string> lesser;
  if (status.maintenance)
    critical.push_back("the pod is locked for the " + status.maintenance->task);
  const auto enabled =
      filtered(status.units, [](auto& u) { return u.state != api::UnitState::disabled; });
  if (enabled.empty() && !status.units.empty()) critical.emplace_back("every unit is disabled");
  if (status.units.empty() && status.state == api::PodState::waiting)
    critical.emplace_back("the PCIe IPUs have not been looked at yet");
  std::map<std::pair<bool, api::UnitState>, std::vector<int>> unready;
  for (const api::Unit& unit : enabled) {
    if (unit.state != api::UnitState::ready)
      unready[{can_serve_job(unit), unit.state}].push_back(unit.unit);
  }
  for (const auto& [key, units] : unready)
    (key.first ? lesser : critical).push_back(units_are(units, name_of(key.second)));
  for (const api::Warning& warning : status.warnings)
    (stops_jobs(warning.code, status.fabric) ? critical : lesser).push_back(warning.message);

  const auto level = !critical.empty() ? api::CheckLevel::critical
                     : !lesser.empty() ? api::CheckLevel::warning
                                       : api::CheckLevel::ok;
  append(critical, lesser);
  return {level, critical, readiness(status)};
}

}  // namespace gcipu
