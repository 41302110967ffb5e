#include "daemon/model/watch/meter.hpp"

#include "common/api/room.hpp"
#include "common/api/warning_table.hpp"

namespace gcipu {
namespace {

/// After a longer gap, the daemon was stopped by a signal or a debugger, and saw nothing.
constexpr auto longest_count = std::chrono::minutes(1);
constexpr const char* unknown_user = "(unknown)";

double in_seconds(Duration time) { return std::chrono::duration<double>(time).count(); }

double seconds_seen(Duration time) { return time > longest_count ? 0 : in_seconds(time); }

}  // namespace

void Meter::begin_draw(const api::Unit& unit, const std::vector<api::Vitals>& vitals) {
  Draw& draw = draws_[unit.unit] = {
      now(), unit.serial.value_or(fmt::format("{}{}", Usage::unit_key, unit.unit))};
  const api::Vitals* reading = find_sorted(vitals, &api::Vitals::unit, unit.unit);
  const auto watts = reading != nullptr ? reading->power : std::nullopt;
  draw.rate = {.unit = unit.unit,
               .observed = 1,
               .unavailable = unit.out_of_service ? 1.0 : 0.0,
               .joules = watts.value_or(0),
               .unmetered = watts ? 0.0 : 1.0};
  note_outage(unit, draw.key);
}

void Meter::end_draw(int unit, std::set<std::string>& partitions_left) {
  const auto ended = draws_.extract(unit);
  if (!ended) return;
  const Draw& draw = ended.mapped();
  const double seconds = seconds_seen(now() - draw.since);
  const bool is_metered = draw.rate.unmetered == 0;
  if (seconds > 0 && !draw.key.empty()) counted_.machines[draw.key].add(draw.rate, seconds);
  if (is_metered) joules_[unit] += seconds * draw.rate.joules;
  for (const auto& [user, name] : draw.ipus) {
    if (seconds > 0) counted_.users[user].add({1, draw.watts_of_an_ipu()}, seconds);
    if (!name) continue;
    PartitionUse& partition = partitions_.at(*name);
    if (!is_metered) partition.joules.reset();
    if (partition.joules) *partition.joules += seconds * draw.watts_of_an_ipu();
    partition.units.erase(unit);
    partitions_left.insert(*name);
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

void Meter::follow(const Report& report, const Focus& focus, const std::vector<api::Vitals>& vitals,
                   const std::vector<api::Ipu>& ipus) {
  const bool is_first = counted_at_ == long_ago;
  counted_.observed += seconds_seen(now() - std::exchange(counted_at_, now()));
  std::set<std::string> partitions_left;
  end_draw(0, partitions_left);
  // Some units may have left the pod.
  const bool has_all = focus.places.size() == state_.units.size();
  while (has_all && !draws_.empty()) end_draw(draws_.begin()->first, partitions_left);
  for (const size_t place : focus.places) {
    const api::Unit& unit = report.status.units.at(place);
    end_draw(unit.unit, partitions_left);
    // A machine's time begins when it is first ready, and a restart of ours is not held against it.
    if (!state_.units.at(place).home_link.empty() && !report.awaits_part_of(unit))
      begin_draw(unit, vitals);
  }

  for (const api::Ipu& ipu : ipus) {
    const int unit = ipu.unit.value_or(0);
    // The installer's partition is always there, and so is no sign of use.
    if (!ipu.user && (!ipu.partition || report.own_partition_units.contains(unit))) continue;
    Draw& draw = draws_.try_emplace(unit, Draw{now()}).first->second;
    ++draw.rate.ipu_seconds;
    draw.ipus.push_back({ipu.user.value_or(unknown_user), ipu.partition});
    if (!ipu.partition) continue;
    const PartitionUse fresh{is_first ? std::nullopt : std::optional(0.0)};
    partitions_.try_emplace(*ipu.partition, fresh).first->second.units.insert(unit);
  }
  for (const std::string& name : partitions_left) {
    if (partitions_.at(name).units.empty()) partitions_.erase(name);
  }
}

void Meter::hand_over() {
  if (counted_.observed == 0) return;
  counted_.end = wall();
  counted_.start = wall() - std::lround(counted_.observed);
  outbox_.emit(effect::AddUsage{std::exchange(counted_, {})});
}

std::optional<double> Meter::joules_of(const std::string& partition, Time when) const {
  auto [joules, units] = value_or_empty(partitions_, partition);
  for (const int unit : units) {
    const Draw& draw = draws_.at(unit);
    if (!joules || draw.rate.unmetered != 0) return std::nullopt;
    *joules += in_seconds(when - draw.since) * draw.watts_of_an_ipu();
  }
  return joules;
}

}  // namespace gcipu
