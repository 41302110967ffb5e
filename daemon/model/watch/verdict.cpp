#include "daemon/model/watch/verdict.hpp"

namespace gcipu {
namespace {

using api::OutOfService;
using api::UnitState;

/// The worst warning that takes each unit out. One that is hidden has not ended, so it counts too.
std::map<int, const Warning*> faults_by_unit(const Report& report) {
  std::map<int, const Warning*> faults;
  for (const Warnings* warnings : {&report.warnings, &report.hidden}) {
    for (const Warning& warning : *warnings) {
      if (warning.row->traits.harm == Harm::takes_unit_out && warning.subject.unit)
        faults.emplace(*warning.subject.unit, &warning);
    }
  }
  return faults;
}

std::optional<OutOfService> why_unfit(const api::Unit& unit, const Warning* fault) {
  if (unit.state == UnitState::disabled)
    return OutOfService{"disabled", unit.disabled_reason.value_or("it is disabled")};
  if (unit.state == UnitState::writing)
    return OutOfService{"writing", "its firmware is being written"};
  if (fault != nullptr) return OutOfService{fault->row->code, fault->message};
  // A job needs a machine's gateway and RNIC, but not its BMC.
  if (!unit.gateway || unit.gateway->state != PartState::up)
    return OutOfService{"not-up", "its gateway is not up yet"};
  if (unit.rnic.reachable && unit.rnic.state != PartState::up)
    return OutOfService{"not-up", "its RNIC is not up yet"};
  return std::nullopt;
}

/// The reasons that say that a job could not run come first.
api::CheckPod::Reply check_pod(const Report& report) {
  const api::Status& status = report.status;
  std::vector<std::string> critical;
  std::vector<std::string> lesser;
  const auto is_disabled = [](const api::Unit& unit) { return unit.state == UnitState::disabled; };
  if (!status.units.empty() && std::ranges::all_of(status.units, is_disabled))
    critical.emplace_back("every unit is disabled");
  if (status.units.empty() && status.state == api::PodState::waiting)
    critical.emplace_back("the PCIe IPUs have not been looked at yet");

  std::map<std::pair<bool, UnitState>, std::vector<int>> unready;
  std::map<std::string, std::vector<int>> ready_but_out;
  for (const api::Unit& unit : status.units) {
    if (unit.state == UnitState::ready) {
      if (unit.out_of_service) ready_but_out[unit.out_of_service->reason].push_back(unit.unit);
    } else if (!is_disabled(unit)) {
      unready[{unit.out_of_service.has_value(), unit.state}].push_back(unit.unit);
    }
  }
  for (const auto& [key, units] : unready)
    (key.first ? critical : lesser).push_back(units_are(units, name_of(key.second)));
  for (const Warning& warning : report.warnings) {
    const bool stops_jobs =
        ready_but_out.erase(warning.message) > 0 || warning.row->traits.harm == Harm::stops_pod;
    (stops_jobs ? critical : lesser).push_back(warning.message);
  }
  for (const auto& [reason, units] : ready_but_out)
    critical.push_back(units_are(units, "out of service: " + reason));

  const auto level = !critical.empty() ? api::CheckLevel::critical
                     : !lesser.empty() ? api::CheckLevel::warning
                                       : api::CheckLevel::ok;
  append(critical, lesser);
  return {level, critical, readiness(status)};
}

}  // namespace

void Verdict::assess(Report& report, std::time_t wall) {
  const auto faults = faults_by_unit(report);
  const auto earlier = std::exchange(since_, {});
  const auto stored = std::exchange(story_.out_since, {});
  bool has_fault = std::ranges::any_of(report.warnings, [](const Warning& warning) {
    return warning.row->traits.harm == Harm::stops_pod;
  });
  for (api::Unit& unit : report.status.units) {
    auto& out = unit.out_of_service = why_unfit(unit, value_or_empty(faults, unit.unit));
    const bool is_lasting = out && (stored.contains(unit.unit) || !report.awaits_part_of(unit));
    if (!out) out = holds_.on(unit);
    if (!out) continue;
    const std::string* since = find_value(earlier, unit.unit);
    out->since = since_[unit.unit] = since != nullptr ? *since : timestamp(wall);
    if (is_lasting) story_.out_since[unit.unit] = out->since;
    has_fault = has_fault || (unit.state != UnitState::disabled && out->code != Holds::held_code);
  }

  report.check = check_pod(report);
  api::PodState& state = report.status.state;
  if (state == api::PodState::ready && report.check.level == api::CheckLevel::critical)
    state = has_fault ? api::PodState::degraded : api::PodState::maintenance;
}

api::Impact impact_of(const api::Status& status, const std::set<int>& units) {
  api::Impact impact{{units.begin(), units.end()}};
  const auto is_stopped = [&](int unit) { return units.contains(unit); };
  for (const api::Partition& partition : status.partitions) {
    // A partition whose units are unknown may be on any of them.
    if (partition.units.empty() ? !units.empty() : std::ranges::any_of(partition.units, is_stopped))
      impact.partitions.push_back(partition.name);
  }
  const api::Unit* master = find_by(status.units, &api::Unit::master, true);
  impact.stops_controller = master != nullptr && is_stopped(master->unit);
  return impact;
}

}  // namespace gcipu
