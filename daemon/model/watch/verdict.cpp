#include "daemon/model/watch/verdict.hpp"

#include "common/api/room.hpp"
#include "daemon/model/watch/warning_order.hpp"

namespace gcipu {
namespace {

using api::OutOfService;
using api::UnitState;

OutOfService out_for(const Warning& warning) { return {warning.row->code, warning.message}; }

/// A job needs a machine's gateway and RNIC, but not its BMC.
std::optional<OutOfService> why_unwell(const api::Unit& unit, const Warning* fault) {
  if (unit.state == UnitState::writing)
    return OutOfService{"writing", "its firmware is being written"};
  if (fault != nullptr) return out_for(*fault);
  if (!is_up(unit.gateway)) return OutOfService{api::not_up_code, "its gateway is not up yet"};
  if (unit.rnic.reachable && unit.rnic.state != PartState::up)
    return OutOfService{api::not_up_code, "its RNIC is not up yet"};
  return std::nullopt;
}

}  // namespace

/// A warning that is hidden has not ended, so it counts too.
Verdict::Faults Verdict::faults_in(const Report& report) {
  Faults faults;
  for (const Warnings* warnings : {&report.warnings, &report.hidden}) {
    for (const Warning& warning : *warnings) {
      const Harm harm = warning.row->traits.harm;
      if (harm == Harm::may_take_unit_out) {
        const Warning*& worst = faults.sensors[warning.subject.unit.value()];
        if (worst == nullptr || warning.excess > worst->excess) worst = &warning;
      } else if (harm == Harm::takes_unit_out && warning.subject.unit) {
        faults.own.emplace(*warning.subject.unit, &warning);
      } else if (harm == Harm::takes_unit_out && warning.found_on.empty()) {
        for (const int unit : warning.units) faults.vipu.emplace(unit, &warning);
      }
    }
  }
  return faults;
}

void Verdict::follow_outages(const Report& report, const Faults& faults) {
  const auto is_troubled = [&](const api::Unit& unit) {
    return faults.own.contains(unit.unit) || faults.sensors.contains(unit.unit);
  };
  const std::set<int> had_sensor_faults = std::exchange(with_sensor_faults_, {});
  if (report.is_whole) probation_.forget_the_departed(report);
  for (const api::Unit& unit : report.units_in_focus()) {
    if (report.awaits_part_of(unit)) continue;
    const auto unwell = why_unwell(unit, value_or_empty(faults.own, unit.unit));
    const Warning* sensor = value_or_empty(faults.sensors, unit.unit);
    if (!unwell && sensor == nullptr) {
      probation_.follow(report, unit, nullptr);
      continue;
    }
    const bool is_meant =
        unit.state == UnitState::disabled || unit.state == UnitState::off || why_worked_on(unit);
    const Outage outage{unwell ? unwell->reason : sensor->message, !unwell,
                        is_meant || is_one_of_many(report.status, unit, is_troubled)};
    if (sensor != nullptr) with_sensor_faults_.insert(unit.unit);
    // The cap may keep a machine in service, though its sensor's fault is no news.
    const bool has_failed =
        unwell ? faults.own.contains(unit.unit) : !had_sensor_faults.contains(unit.unit);
    if (has_failed && !is_meant && unit.gateway && !report.is_resuming &&
        !since_.contains(unit.unit))
      probation_.note_outage(unit, outage.reason);
    probation_.follow(report, unit, &outage);
  }
}

std::optional<OutOfService> Verdict::why_worked_on(const api::Unit& unit) const {
  if (const auto* repair = find_by(state_.repairs, &api::Repair::unit, unit.unit))
    return OutOfService{warn.repair.code, repair->user + " is repairing it"};
  if (auto held = holds_.on(unit)) return held;
  if (state_.maintenance && state_.maintenance->covers(unit.unit))
    return OutOfService{warn.maintenance.code, "it is locked for the " + state_.maintenance->task};
  return std::nullopt;
}

/// Gives the reasons that hold for any number of machines. Those of sensors are capped.
std::optional<OutOfService> Verdict::why_out(const api::Unit& unit, const Faults& faults) const {
  auto worked_on = why_worked_on(unit);
  if (worked_on && worked_on->code == warn.repair.code) return worked_on;
  if (unit.state == UnitState::disabled)
    return OutOfService{"disabled", unit.disabled_reason.value_or("it is disabled")};
  if (auto unwell = why_unwell(unit, value_or_empty(faults.own, unit.unit))) return unwell;
  if (worked_on) return worked_on;
  if (const Warning* fault = value_or_empty(faults.vipu, unit.unit)) return out_for(*fault);
  const auto withholds_it = [&](const api::Partition& partition) {
    return is_withholding(partition) && contains(partition.units, unit.unit);
  };
  if (settings_.is_observer() && std::ranges::any_of(state_.partitions, withholds_it))
    return OutOfService{api::withheld_code, "the pod's manager keeps it out of service"};
  const ServiceRecord& record = probation_.record_of(unit);
  const bool is_capped =
      record.is_by_sensor || (faults.sensors.contains(unit.unit) && !record.is_quarantined);
  return is_capped ? std::nullopt : why_not_back(unit);
}

std::optional<OutOfService> Verdict::why_not_back(const api::Unit& unit) const {
  const ServiceRecord& record = probation_.record_of(unit);
  if (record.is_quarantined)
    return out_for(
        warn.quarantined({}, unit.unit, Probation::failures_to_quarantine, record.fault));
  if (record.recovery == Recovery::none || !state_.vipu || state_.vipu->empty())
    return std::nullopt;
  if (!record.trouble.empty()) return out_for(warn.trial_failed({}, unit.unit, record.trouble));
  return OutOfService{warn.recovering.code, "it is well again, and awaits a trial"};
}

/// Takes out the machines that only their sensors speak against, worst first, as far as it may.
std::optional<Warning> Verdict::cap_sensors(Report& report, const Faults& faults) const {
  struct Doubt {
    api::Unit* unit;
    OutOfService why;
    double weight;
  };
  std::vector<Doubt> doubts;
  for (api::Unit& unit : report.units_in_focus()) {
    if (unit.out_of_service) continue;
    // Readings waver, so a machine that is out gives way only to one that is clearly worse.
    const double lead = since_.contains(unit.unit) ? 0.03 : 0;
    if (const Warning* sensor = value_or_empty(faults.sensors, unit.unit)) {
      doubts.push_back({&unit, out_for(*sensor), sensor->excess + lead});
    } else if (const auto why = why_not_back(unit)) {
      doubts.push_back({&unit, *why, lead - 1});
    }
  }
  std::ranges::stable_sort(doubts, std::greater{}, &Doubt::weight);
  const size_t most = std::max<size_t>(1, report.status.units.size() / 4);
  std::vector<int> spared;
  for (size_t i = 0; i < doubts.size(); ++i) {
    if (i < most) doubts[i].unit->out_of_service = doubts[i].why;
    if (i >= most && doubts[i].weight >= 0) spared.push_back(doubts[i].unit->unit);
  }
  if (spared.empty()) return std::nullopt;
  std::ranges::sort(spared);
  return warn.sensors_capped({}, units_are(spared, "in service"), static_cast<int>(most));
}

Warnings Verdict::probation_warnings(const Report& report) const {
  Warnings warnings;
  std::vector<int> recovering;
  for (const api::Unit& unit : report.units_in_focus()) {
    if (!unit.out_of_service || unit.state == UnitState::disabled) continue;
    const ServiceRecord& record = probation_.record_of(unit);
    const std::string& code = unit.out_of_service->code;
    const Subject subject{.unit = unit.unit};
    if (record.is_quarantined && code != warn.repair.code)
      warnings.push_back(
          warn.quarantined(subject, unit.unit, Probation::failures_to_quarantine, record.fault));
    if (code == warn.trial_failed.code)
      warnings.push_back(warn.trial_failed(subject, unit.unit, record.trouble));
    if (code == warn.recovering.code) recovering.push_back(unit.unit);
  }
  if (!recovering.empty())
    warnings.push_back(warn.recovering({}, units_are(recovering, "well again")));
  return warnings;
}

void Verdict::note_times(Report& report) {
  const auto earlier = std::exchange(since_, {});
  const auto stored = std::exchange(story_.out_since, {});
  for (api::Unit& unit : report.units_in_focus()) {
    const bool is_passed_over = probation_.is_passed_over(unit);
    auto& out = unit.out_of_service;
    if (!out) continue;
    const std::string* since = find_value(earlier, unit.unit);
    out->since = since_[unit.unit] = since != nullptr ? *since : timestamp(wall());
    out->passed_over = is_passed_over;
    const bool is_fleeting = report.awaits_part_of(unit) || out->code == api::held_code;
    if (stored.contains(unit.unit) || !is_fleeting) story_.out_since[unit.unit] = out->since;
  }
}

void Verdict::assess(Report& report) {
  const Faults faults = faults_in(report);
  follow_outages(report, faults);
  for (api::Unit& unit : report.units_in_focus()) unit.out_of_service = why_out(unit, faults);
  const auto capped = cap_sensors(report, faults);
  for (api::Unit& unit : report.units_in_focus()) {
    const ServiceRecord& record = probation_.record_of(unit);
    if (record.recovery != Recovery::none) report.troubled.insert(unit.unit);
    if (unit.out_of_service)
      unit.out_of_service->trial_due =
          record.recovery == Recovery::trial_due && !record.is_quarantined;
  }
  note_times(report);

  Warnings more = probation_warnings(report);
  if (capped) more.push_back(*capped);
  if (more.empty()) return;
  append(report.warnings, more);
  show_warnings(report);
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
