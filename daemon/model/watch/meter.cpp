#include "daemon/model/watch/meter.hpp"

#include "common/api/room.hpp"
#include "common/api/warning_table.hpp"

namespace gcipu {
namespace {

/// After a longer gap, the daemon was stopped by a signal or a debugger, and saw nothing.
constexpr auto longest_count = std::chrono::minutes(1);
constexpr const char* unknown_user = "(unknown)";

double in_seconds(Duration time) { return std::chrono::duration<double>(time).count(); }

}  // namespace

void Meter::count_until_now() {
  const Duration time = now() - std::exchange(counted_at_, now());
  if (time > longest_count) return;
  const double seconds = in_seconds(time);
  counted_.add(rates_, seconds);
  for (const auto& [key, rate] : rates_.machines) {
    if (rate.unmetered == 0) joules_[rate.unit] += seconds * rate.joules;
  }
  for (auto& [name, joules] : partition_joules_) {
    const Energy& watts = partition_watts_[name];
    joules = joules && watts ? Energy(*joules + seconds * *watts) : std::nullopt;
  }
}

/// An admin's work makes a machine unavailable, but is no outage.
void Meter::note_outage(const api::Unit& unit, const std::string& key) {
  if (!unit.out_of_service) {
    in_service_.insert(key);
  } else if (in_service_.erase(key) > 0 &&
             !contains(std::array{api::held_code, "disabled", "powering-off", warn.maintenance.code,
                                  warn.repair.code, api::withheld_code},
                       unit.out_of_service->code)) {
    counted_.machines[key].add({.unit = unit.unit, .outages = 1}, 1);
  }
}

void Meter::follow(const Report& report, const std::vector<api::Vitals>& vitals,
                   const std::vector<api::Ipu>& ipus) {
  const bool is_first = counted_at_ == long_ago;
  count_until_now();
  rates_ = {.observed = 1};
  std::map<int, MachineUse*> machines;
  for (size_t i = 0; i < report.status.units.size(); ++i) {
    const api::Unit& unit = report.status.units[i];
    // A machine's time begins when it is first ready, and a restart of ours is not held against it.
    if (state_.units.at(i).home_link.empty() || report.awaits_part_of(unit)) continue;
    const std::string key = unit.serial.value_or(fmt::format("{}{}", Usage::unit_key, unit.unit));
    const api::Vitals* reading = find_sorted(vitals, &api::Vitals::unit, unit.unit);
    MachineUse& rate = rates_.machines[key] = {.unit = unit.unit,
                                               .observed = 1,
                                               .unavailable = unit.out_of_service ? 1.0 : 0.0,
                                               .unmetered = 1};
    if (reading != nullptr && reading->power) {
      rate.joules = *reading->power;
      rate.unmetered = 0;
    }
    machines[unit.unit] = &rate;
    note_outage(unit, key);
  }

  partition_watts_.clear();
  for (const api::Ipu& ipu : ipus) {
    // The installer's partition is always there, and so is no sign of use.
    if (!ipu.user && (!ipu.partition || report.own_partition_units.contains(ipu.unit.value_or(0))))
      continue;
    MachineUse* machine = value_or_empty(machines, ipu.unit.value_or(0));
    const double watts = machine != nullptr ? machine->joules / ipus_per_machine : 0;
    if (machine != nullptr) ++machine->ipu_seconds;
    rates_.users[ipu.user.value_or(unknown_user)].add({1, watts}, 1);
    if (!ipu.partition) continue;
    Energy& sum = partition_watts_.try_emplace(*ipu.partition, 0).first->second;
    sum =
        sum && machine != nullptr && machine->unmetered == 0 ? Energy(*sum + watts) : std::nullopt;
  }
  std::erase_if(partition_joules_,
                [&](auto& entry) { return !partition_watts_.contains(entry.first); });
  for (const auto& [name, watts] : partition_watts_)
    partition_joules_.try_emplace(name, is_first ? std::nullopt : Energy(0));
}

void Meter::hand_over() {
  if (counted_.observed == 0) return;
  counted_.end = wall();
  counted_.start = wall() - std::lround(counted_.observed);
  outbox_.emit(effect::AddUsage{std::exchange(counted_, {})});
}

std::optional<double> Meter::joules_of(const std::string& partition, Time when) const {
  const Energy joules = value_or_empty(partition_joules_, partition);
  const Energy watts = value_or_empty(partition_watts_, partition);
  return joules && watts ? Energy(*joules + in_seconds(when - counted_at_) * *watts) : std::nullopt;
}

}  // namespace gcipu
