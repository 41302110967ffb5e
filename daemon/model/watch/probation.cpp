#include "daemon/model/watch/probation.hpp"

namespace gcipu {
namespace {

constexpr auto settling_time = std::chrono::minutes(2);
constexpr int64_t seconds_of_a_day = int64_t{24} * 60 * 60;
/// To withhold a machine may take a partition on each of the others, so it is not tried often.
constexpr auto withholding_retry_time = std::chrono::minutes(10);

}  // namespace

bool is_one_of_many(const api::Status& status, const api::Unit& unit,
                    const std::function<bool(const api::Unit&)>& is_troubled) {
  const auto first = std::ranges::lower_bound(status.units, unit.rack, {}, &api::Unit::rack);
  const auto last = std::ranges::upper_bound(status.units, unit.rack, {}, &api::Unit::rack);
  const auto troubled = std::count_if(first, last, is_troubled);
  return troubled > 1 && 2 * troubled >= last - first;
}

const ServiceRecord& Probation::record_of(const api::Unit& unit) const {
  static const ServiceRecord none;
  const auto* found =
      unit.gateway ? find_value(story_.service, unit.gateway->mac.value()) : nullptr;
  return found != nullptr ? *found : none;
}

ServiceRecord& Probation::record_for(const api::Unit& unit) {
  return story_.service[unit.gateway.value().mac.value()];
}

void Probation::note_outage(const api::Unit& unit, const std::string& reason) {
  record_for(unit).last_outage = {timestamp(wall()), reason};
}

void Probation::count_failure(ServiceRecord& record) const {
  std::erase_if(record.failures, [&](int64_t time) { return wall() - time > seconds_of_a_day; });
  if (!record.is_quarantined) record.failures.push_back(wall());
  record.is_quarantined |= std::ssize(record.failures) >= failures_to_quarantine;
}

void Probation::follow(const Report& report, const api::Unit& unit, const Outage* outage) {
  // Without V-IPU there can be no trial, and on an observer the manager sees to it.
  if (!unit.gateway || !report.status.vipu_units || settings_.is_observer()) return;
  ServiceRecord& record = record_for(unit);
  Recovery& recovery = record.recovery;
  const Mac gateway = *unit.gateway->mac;
  const bool is_member = is_vipu_member(report.status, unit.unit);
  const bool was_out = recovery == Recovery::failing || recovery == Recovery::excused;
  if (outage != nullptr) {
    settled_at_.erase(gateway);
    record.trouble.clear();
    // The first sign tells most, since a machine that has died ends by booting.
    if (!was_out && !record.is_quarantined) {
      record.fault = outage->reason;
      record.is_by_sensor |= recovery == Recovery::none;
    }
    if (!record.is_quarantined) record.is_by_sensor &= outage->is_by_sensor;
    if (unit.state == api::UnitState::writing) recovery = Recovery::written;
    if (recovery == Recovery::written || recovery == Recovery::excused) return;
    recovery = outage->is_excused || !is_member ? Recovery::excused : Recovery::failing;
    return;
  }
  // To keep a machine of the installer's partition out would keep no job off it.
  const bool is_shared =
      state_.partitions_listed && !report.own_partition_units.contains(unit.unit);
  if (was_out && !is_shared) recovery = Recovery::none;
  if (recovery == Recovery::failing) {
    count_failure(record);
    recovery = Recovery::settling;
  }
  if (recovery == Recovery::settling) {
    Deadline& end = settled_at_[gateway];
    if (!end.is_set()) agenda_.set(end, settling_time);
    if (end.at > now()) return;
  }
  settled_at_.erase(gateway);
  if (recovery != Recovery::none || !is_member) recovery = Recovery::trial_due;
}

void Probation::forget_the_departed(const Report& report) {
  const auto has_left = [&](const auto& entry) {
    return !report.unit_numbers.contains(entry.first);
  };
  std::erase_if(story_.service, has_left);
  std::erase_if(settled_at_, has_left);
}

void Probation::run_deadlines() {
  for (const auto& [gateway, end] : settled_at_) {
    if (agenda_.has_come(end)) outbox_.changed_units();
  }
  if (std::erase_if(passed_over_, [&](auto& entry) { return agenda_.has_come(entry.second.end); }) >
      0)
    outbox_.changed_units();
}

void Probation::note_passed_over(const api::Unit& unit) {
  if (!unit.out_of_service) return;
  PassedOver& note = passed_over_[unit.unit] = {unit.out_of_service->code};
  if (is_up(unit.gateway)) agenda_.set(note.end, withholding_retry_time);
}

bool Probation::is_passed_over(const api::Unit& unit) {
  PassedOver* note = find_value(passed_over_, unit.unit);
  if (note == nullptr) return false;
  if (!is_up(unit.gateway)) note->end = {};
  // A note without an end was of a dead machine, and says nothing of one that has come since.
  const bool still_holds = note->end.is_set() || !is_up(unit.gateway);
  if (still_holds && unit.out_of_service && unit.out_of_service->code == note->code) return true;
  passed_over_.erase(unit.unit);
  return false;
}

bool Probation::take(const Report& report, const api::AgentCheck& check) {
  const api::Unit& unit = *report.unit_of({.unit = check.unit});
  if (!unit.gateway) return false;
  ServiceRecord& record = record_for(unit);
  // An agent that is down does not say what it runs.
  if (!record.agent || !check.fault || check.agent.software) record.agent = check.agent;
  record.agent->cluster = check.agent.cluster;
  const bool is_well = record.recovery == Recovery::none || record.recovery == Recovery::settling ||
                       record.recovery == Recovery::trial_due;
  if (!is_well || !report.status.vipu_units || settings_.is_observer()) return false;
  if (!check.fault && !check.is_trial) return false;

  record.trouble = check.fault.value_or("");
  record.is_by_sensor &= record.is_quarantined;
  if (!check.fault) {
    record.recovery = Recovery::none;
    return true;
  }
  if (record.recovery == Recovery::none) record.recovery = Recovery::trial_due;
  if (!check.is_trial) return false;
  record.recovery = Recovery::settling;
  const auto has_trouble = [&](const api::Unit& other) {
    return !record_of(other).trouble.empty();
  };
  if (is_vipu_member(report.status, unit.unit) &&
      !is_one_of_many(report.status, unit, has_trouble)) {
    record.fault = record.trouble;
    count_failure(record);
  }
  return false;
}

void Probation::pardon(const api::Unit& unit) {
  if (!unit.gateway || !story_.service.contains(*unit.gateway->mac)) return;
  ServiceRecord& record = record_for(unit);
  record.is_quarantined = false;
  record.failures.clear();
  if (record.recovery == Recovery::settling) record.recovery = Recovery::trial_due;
  if (record.recovery == Recovery::failing) record.recovery = Recovery::excused;
}

void Probation::vouch_for(const api::Unit& unit) {
  ServiceRecord& record = record_for(unit);
  record.recovery = Recovery::none;
  record.trouble.clear();
  record.agent.reset();
}

}  // namespace gcipu
