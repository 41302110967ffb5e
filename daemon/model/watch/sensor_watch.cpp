#include "daemon/model/watch/sensor_watch.hpp"

#include <cmath>

#include "common/api/warning_table.hpp"

namespace gcipu {
namespace {

using Fault = SensorFault::Kind;

/// This allows for one read that is late or lost.
constexpr auto freshness = std::chrono::seconds(75);
constexpr auto spin_up_time = std::chrono::seconds(45);
constexpr auto time_for_sensors_to_appear = std::chrono::minutes(2);
constexpr int failures_to_warn = 3;
constexpr int log_failures_to_warn = 2;
constexpr int good_readings_to_clear = 3;

const char* what_to_check(SensorKind kind) {
  if (kind == SensorKind::temperature) return "its fans, its air inlet and the room's cooling";
  return kind == SensorKind::fan ? "that fan" : "its power supplies and their feeds";
}

/// A known sensor that the BMC does not list is added with no value, so that its loss shows.
std::vector<SensorReading> with_the_lost(std::vector<SensorReading> listed,
                                         const KnownSensors& known) {
  std::set<std::string> names;
  for (const SensorReading& reading : listed) names.insert(reading.name);
  for (const auto& [name, sensor] : known) {
    if (names.contains(name)) continue;
    listed.push_back({.name = name,
                      .kind = sensor.kind,
                      .warning = sensor.warning,
                      .critical = sensor.critical,
                      .supply = sensor.supply});
  }
  return listed;
}

/// Counts a failed read or a good one, and keeps the cause once it has lasted. Returns whether
/// the warning has begun, changed or ended.
bool follow_trouble(const std::string& trouble, int limit, int& failures, std::string& standing) {
  failures = trouble.empty() ? 0 : std::min(failures + 1, limit);
  if (standing.empty() && failures < limit) return false;
  return std::exchange(standing, trouble) != trouble;
}

}  // namespace

void SensorWatch::Track::follow(const SensorFault& found, std::optional<double> value) {
  worse <<= 1;
  worse[0] = found.kind > standing.kind;
  better_in_a_row = found.kind < standing.kind ? better_in_a_row + 1 : 0;
  // A reading that hovers at its limit must stay clear of it for ten minutes.
  const bool hovers = standing.limit && value &&
                      std::abs(*value - *standing.limit) <= std::abs(*standing.limit) / 25;
  const int needed = hovers ? 24 : latest ? good_readings_to_clear : 1;
  if (worse.count() >= 2 || better_in_a_row >= needed) {
    *this = {found};
  } else if (found.kind == standing.kind) {
    standing = found;
  }
  latest = found.state();
}

void SensorWatch::start() {
  for (const auto& [bmc, memory] : story_.sensors) {
    Machine& machine = machines_[bmc];
    machine.trend = Trend(memory.last_hour);
    machine.readings = with_the_lost({}, story_.sensor_lists[memory.list]);
    for (const auto& [name, fault] : memory.faults) machine.tracks[name].standing = fault;
  }
}

bool SensorWatch::is_running(const Mac& bmc, std::optional<Power> power) const {
  if (power) return power == Power::on;
  const Unit* unit = unit_with(state_.units, bmc);
  const Device* gateway = unit != nullptr ? device_of(unit->gateway, state_.devices) : nullptr;
  return gateway != nullptr && gateway->is_up();
}

void SensorWatch::note_power(Machine& machine, bool is_on) const {
  if (std::exchange(machine.is_off, !is_on) == !is_on) return;
  machine.fresh_until = {};
  machine.judged_from = now() + spin_up_time;
  machine.missed_from = now() + time_for_sensors_to_appear;
}

bool SensorWatch::take(const Mac& bmc, const input::HealthRead& read) {
  Machine& machine = machines_[bmc];
  SensorMemory& memory = story_.sensors[bmc];
  note_power(machine, is_running(bmc, read.power));
  if (!machine.fresh_until.is_set()) {
    for (auto& [name, track] : machine.tracks) track.latest.reset();
    outbox_.changed_part(bmc);
  }
  timetable_.set(bmc, machine.fresh_until, freshness);
  if (note_troubles(machine, memory, read)) outbox_.changed_part(bmc);

  KnownSensors known = value_or_empty(story_.sensor_lists, memory.list);
  const std::string& firmware = state_.devices.at(bmc).identity.firmware;
  if (!firmware.empty() && std::exchange(memory.firmware, firmware) != firmware)
    std::erase_if(known, [&](const auto& sensor) { return !memory.faults.contains(sensor.first); });
  const bool is_in_doubt = judge(bmc, known, read);
  remember(machine, memory, known);

  machine.trend.extend(wall(), machine.readings);
  if (machine.is_off || now() < machine.judged_from) return is_in_doubt;
  if (std::string summary = summarise_readings(machine.readings); !summary.empty()) {
    machine.summary = std::move(summary);
    machine.summary_time = wall();
  }
  return is_in_doubt;
}

/// Returns whether a warning has begun, changed or ended.
bool SensorWatch::note_troubles(Machine& machine, SensorMemory& memory,
                                const input::HealthRead& read) const {
  const bool is_blind = read.trouble.empty() && read.sensors.empty();
  const bool may_lack_sensors = machine.is_off || now() < machine.missed_from;
  const bool has_news = !(is_blind && may_lack_sensors) &&
                        follow_trouble(is_blind ? "the BMC lists none" : read.trouble,
                                       failures_to_warn, machine.failures, memory.trouble);
  const bool has_news_of_log = (read.log || !read.log_trouble.empty()) &&
                               follow_trouble(read.log_trouble, log_failures_to_warn,
                                              machine.log_failures, memory.log_trouble);
  return has_news || has_news_of_log;
}

/// Makes these the machine's readings, and returns whether one has a fault that is new.
bool SensorWatch::judge(const Mac& bmc, KnownSensors& known, const input::HealthRead& read) {
  Machine& machine = machines_.at(bmc);
  machine.readings = with_the_lost(read.sensors, known);
  const std::vector<SensorFault> nonsense = transformed(machine.readings, drop_nonsense);
  const bool is_list_whole = read.trouble.empty() && !read.sensors.empty();
  auto tracks = std::exchange(machine.tracks, {});
  bool is_in_doubt = false;
  for (size_t i = 0; i < machine.readings.size(); ++i) {
    const SensorReading& reading = machine.readings[i];
    machine.tracks.insert(tracks.extract(reading.name));
    Track& track = machine.tracks[reading.name];
    const Track before = track;
    const bool had_value = value_or_empty(known, reading.name).has_had_value;

    SensorFault found = judge_sensor(reading, machine.readings);
    if (found.kind == Fault::none) found = nonsense[i];
    const bool is_lost = had_value && !reading.value;
    if (found.kind == Fault::none && is_lost && (is_list_whole || i < read.sensors.size()))
      found = {Fault::missing, "gives no reading"};

    const bool is_too_hot =
        reading.kind == SensorKind::temperature && found.limit && reading.value >= found.limit;
    const Time from = found.kind == Fault::missing ? machine.missed_from : machine.judged_from;
    // Only a good reading ends a fault, and a reading that is lost is none.
    const bool shows_nothing = (is_lost || (i >= read.sensors.size() && !is_list_whole)) &&
                               (found.kind < track.standing.kind || found.kind == Fault::none);
    if (machine.is_off || (now() < from && !is_too_hot) || shows_nothing) {
      track.latest.reset();
      continue;
    }
    track.follow(found, reading.value);
    if (track.standing != before.standing) outbox_.changed_part(bmc);
    is_in_doubt = is_in_doubt || (track.worse[0] && !before.worse[0]);

    if (!reading.value && !had_value && track.standing.kind == Fault::none) {
      known.erase(reading.name);
    } else if (known.size() < 2 * max_sensors || known.contains(reading.name)) {
      known[reading.name] = {reading.kind, reading.supply, reading.warning, reading.critical,
                             had_value || reading.value};
    }
  }
  return is_in_doubt;
}

void SensorWatch::remember(const Machine& machine, SensorMemory& memory,
                           const KnownSensors& known) {
  auto faults = std::exchange(memory.faults, {});
  for (const auto& [name, track] : machine.tracks) {
    if (track.standing.kind == Fault::none) continue;
    // A fault's text has its latest value, and storing each would write the state all day.
    const SensorFault& stored = faults[name];
    memory.faults[name] = stored.kind == track.standing.kind ? stored : track.standing;
  }
  auto& lists = story_.sensor_lists;
  const auto* same = find_where(lists, [&](const auto& list) { return list.second == known; });
  const int key = same != nullptr ? same->first : lists.empty() ? 1 : lists.rbegin()->first + 1;
  lists.try_emplace(key, known);
  if (std::exchange(memory.list, key) != key) outbox_.changed();
}

void SensorWatch::run_deadlines() {
  for (const Mac& bmc : timetable_.take_due()) {
    Machine* machine = find_value(machines_, bmc);
    if (machine != nullptr && agenda_.is_due(machine->fresh_until)) outbox_.changed_part(bmc);
  }
}

bool SensorWatch::is_ignored(int unit, const SensorReading& reading) const {
  return std::ranges::any_of(settings_.ignored_sensors, [&](const IgnoredSensor& one) {
    return one.unit.value_or(unit) == unit &&
           (one.name == reading.name || (!reading.supply.empty() && one.name == reading.supply));
  });
}

void SensorWatch::follow_parts(const Unit& unit, const Report& report, Machine& machine) const {
  const Device& bmc = state_.devices.at(unit.bmc->mac);
  const Device* gateway = device_of(unit.gateway, state_.devices);
  const bool is_away = !bmc.is_up() && !report.awaited.contains(unit.bmc->mac);
  if (is_away) machine.fresh_until = {};
  if (std::exchange(machine.was_bmc_away, is_away) || is_away)
    machine.missed_from = now() + time_for_sensors_to_appear;
  if (std::exchange(machine.power, bmc.reading.power) != bmc.reading.power && machine.power)
    note_power(machine, machine.power == Power::on);
  // A disabled unit's BMC is not asked at once whether that silence is a power-off.
  const bool has_gateway = gateway != nullptr && !gateway->is_down();
  if (std::exchange(machine.had_gateway, has_gateway) && !has_gateway && unit.disabled)
    machine.fresh_until = {};
}

void SensorWatch::forget_the_departed() {
  const auto has_left = [&](const auto& entry) { return !state_.devices.contains(entry.first); };
  std::erase_if(machines_, has_left);
  std::erase_if(story_.sensors, has_left);
  std::set<int> lists;
  for (const auto& [bmc, memory] : story_.sensors) lists.insert(memory.list);
  std::erase_if(story_.sensor_lists, [&](const auto& list) { return !lists.contains(list.first); });
}

void SensorWatch::assess(Report& report) {
  for (const Unit& unit : report.focus.of(state_.units)) {
    Machine* machine = unit.bmc ? find_value(machines_, unit.bmc->mac) : nullptr;
    if (machine == nullptr) continue;
    follow_parts(unit, report, *machine);
    const SensorMemory& memory = story_.sensors.at(unit.bmc->mac);
    const bool has_bmc = !state_.devices.at(unit.bmc->mac).is_down();
    Warnings& troubles = has_bmc ? report.warnings : report.hidden;
    const int number = unit.number;
    if (!memory.trouble.empty())
      troubles.push_back(warn.sensors_unreadable({.unit = number}, number, memory.trouble));
    if (!memory.log_trouble.empty())
      troubles.push_back(warn.log_unreadable({.unit = number}, number, memory.log_trouble));
    // A fault outlasts a BMC that cannot be read, since nothing has shown that it is mended.
    const bool runs = !machine->is_off && (has_bmc || machine->had_gateway);
    append(runs ? report.warnings : report.hidden, faults_of(number, *machine));
  }
}

Warnings SensorWatch::faults_of(int unit, const Machine& machine) const {
  Warnings warnings;
  std::set<std::string> supplies;
  for (const SensorReading& reading : machine.readings) {
    const Track* track = find_value(machine.tracks, reading.name);
    if (track == nullptr || track->standing.kind == Fault::none || is_ignored(unit, reading))
      continue;
    const auto& [kind, text, limit] = track->standing;
    // A supply has several sensors, which fail and vanish together.
    const bool is_supply =
        !reading.supply.empty() && (kind == Fault::supply_failed || kind == Fault::missing);
    if (is_supply && !supplies.insert(reading.supply).second) continue;
    const std::string& name = is_supply ? reading.supply : reading.name;
    const Subject subject{.unit = unit, .sensor = name};
    if (kind == Fault::missing) {
      warnings.push_back(warn.sensor_missing(subject, unit, name, text));
    } else if (kind == Fault::fan_stopped) {
      warnings.push_back(warn.fan_stopped(subject, unit, name, text));
    } else if (kind == Fault::supply_failed) {
      warnings.push_back(warn.power_supply_failed(subject, unit, name, text));
    } else {
      const auto& row = kind == Fault::warning                        ? warn.sensor_warning
                        : is_of_spare_part(reading, machine.readings) ? warn.spare_part_critical
                                                                      : warn.sensor_critical;
      warnings.push_back(row(subject, unit, name, text, what_to_check(reading.kind)));
      if (limit && reading.value)
        warnings.back().excess =
            std::abs(*reading.value - *limit) / std::max(std::abs(*limit), 1.0);
    }
  }
  return warnings;
}

void SensorWatch::compare(const Report& before, const Report& report) {
  for (const api::Unit& unit : report.units_in_focus()) {
    const Machine* machine = unit.bmc ? find_value(machines_, unit.bmc->mac.value()) : nullptr;
    if (machine == nullptr) continue;
    std::string& last_hour = story_.sensors.at(*unit.bmc->mac).last_hour;
    if (!is_down(unit.bmc) && !is_down(unit.gateway)) {
      last_hour.clear();
      continue;
    }
    const api::Unit* earlier = before.unit_of({.unit = unit.unit});
    if (earlier == nullptr || !earlier->bmc || earlier->bmc->mac != unit.bmc->mac) continue;
    if (is_down(unit.bmc) && !is_down(earlier->bmc)) last_hour = machine->trend.text();
    if (is_down(earlier->bmc) || is_down(earlier->gateway) || machine->summary.empty()) continue;
    last_hour = machine->trend.text();
    outbox_.log({.name = "last-readings",
                 .message = fmt::format("unit {}'s last readings, at {}: {}", unit.unit,
                                        timestamp(machine->summary_time), machine->summary),
                 .unit = unit.unit});
  }
}

}  // namespace gcipu
