#include "daemon/model/watch/sensor_watch.hpp"

#include <cmath>

#include "common/warning_table.hpp"

namespace gcipu {
namespace {

/// This allows for one read that is late or lost.
constexpr auto freshness = std::chrono::seconds(75);
constexpr auto spin_up_time = std::chrono::seconds(45);
constexpr int failures_to_warn = 3;

const char* what_to_check(SensorKind kind) {
  if (kind == SensorKind::temperature) return "its fans, its air inlet and the room's cooling";
  return kind == SensorKind::fan ? "that fan" : "its power supplies and their feeds";
}

void sort_worst_first(std::vector<api::Sensor>& sensors) {
  std::ranges::stable_sort(sensors, std::greater{}, &api::Sensor::state);
}

}  // namespace

void SensorWatch::Track::follow(const SensorFault& found, std::optional<double> value,
                                bool is_after_gap) {
  // A reading that is missing shows neither a fault nor its end.
  if (!value && found.kind == SensorFault::Kind::none) return;
  worse <<= 1;
  worse[0] = found.kind > standing.kind;
  better_in_a_row = found.kind < standing.kind ? better_in_a_row + 1 : 0;
  // A reading that hovers at its limit must stay clear of it for ten minutes.
  const bool hovers = standing.limit && value &&
                      std::abs(*value - *standing.limit) <= std::abs(*standing.limit) / 25;
  const int needed = is_after_gap ? 1 : hovers ? 20 : 3;
  if (worse.count() >= 2 || better_in_a_row >= needed) {
    *this = {found};
  } else if (found.kind == standing.kind) {
    standing = found;
  }
}

/// A sensor that the BMC no longer lists stays, with no value, so that its loss shows.
void SensorWatch::merge(Machine& machine, const input::HealthRead& read) {
  const auto before = std::exchange(machine.readings, read.sensors);
  std::set<std::string> names;
  for (const SensorReading& reading : read.sensors) names.insert(reading.name);
  for (const SensorReading& old : before) {
    if (machine.readings.size() < max_sensors && names.insert(old.name).second)
      machine.readings.push_back({.name = old.name, .kind = old.kind, .supply = old.supply});
  }
  std::erase_if(machine.tracks, [&](const auto& track) { return !names.contains(track.first); });
}

void SensorWatch::extend_trend(Machine& machine) const {
  constexpr size_t points_in_an_hour = 120;
  if (machine.trend.size() == points_in_an_hour) machine.trend.erase(machine.trend.begin());
  const SensorReading* hottest = hottest_sensor(machine.readings);
  machine.trend.push_back({context_.wall,
                           static_cast<float>(hottest != nullptr ? *hottest->value : NAN),
                           static_cast<float>(machine_power(machine.readings).value_or(NAN))});
}

bool SensorWatch::is_running(const Mac& bmc, std::optional<Power> power) const {
  if (power) return power == Power::on;
  const Unit* unit = unit_with(context_.state.units, bmc);
  const Device* gateway =
      unit != nullptr ? device_of(unit->gateway, context_.state.devices) : nullptr;
  return gateway != nullptr && gateway->is_up();
}

bool SensorWatch::take(const Mac& bmc, const input::HealthRead& read) {
  Machine& machine = machines_[bmc];
  const bool is_after_gap = !machine.fresh_until.is_set();
  timetable_.set(bmc, machine.fresh_until, freshness);
  merge(machine, read);
  extend_trend(machine);
  const bool was_failing = machine.failures >= failures_to_warn;
  machine.trouble = read.trouble;
  machine.failures = read.trouble.empty() ? 0 : machine.failures + 1;
  if (is_after_gap || was_failing != (machine.failures >= failures_to_warn)) context_.changed();

  if (!is_running(bmc, read.power)) {
    machine.judged_from = context_.now + spin_up_time;
    if (!std::exchange(machine.tracks, {}).empty()) context_.changed();
  }
  if (context_.now < machine.judged_from) return false;
  if (std::string summary = summarise_readings(machine.readings); !summary.empty()) {
    machine.summary = std::move(summary);
    machine.summary_time = context_.wall;
  }
  bool is_in_doubt = false;
  for (const SensorReading& reading : machine.readings) {
    Track& track = machine.tracks[reading.name];
    const Track before = track;
    track.follow(judge_sensor(reading, machine.readings), reading.value, is_after_gap);
    if (track.standing != before.standing) context_.changed();
    is_in_doubt = is_in_doubt || (track.worse[0] && !before.worse[0]);
  }
  return is_in_doubt;
}

void SensorWatch::run_deadlines() {
  for (const Mac& bmc : timetable_.take_due()) {
    Machine* machine = find_value(machines_, bmc);
    if (machine != nullptr && context_.is_due(machine->fresh_until)) context_.changed();
  }
}

bool SensorWatch::is_ignored(const SensorReading& reading) const {
  const auto& ignored = context_.settings.ignored_sensors;
  return std::ranges::any_of(ignored, [&](const IgnoredSensor& one) {
    return one.name == reading.name || (!reading.supply.empty() && one.name == reading.supply);
  });
}

const SensorWatch::Machine* SensorWatch::fresh_machine(const Unit& unit) const {
  const Device* bmc = device_of(unit.bmc, context_.state.devices);
  if (bmc == nullptr || !bmc->is_up() || bmc->login.state != LoginState::ok) return nullptr;
  const Machine* machine = find_value(machines_, unit.bmc->mac);
  return machine != nullptr && machine->fresh_until.is_set() ? machine : nullptr;
}

void SensorWatch::assess(Report& report) {
  const Devices& devices = context_.state.devices;
  std::erase_if(machines_, [&](const auto& entry) { return !devices.contains(entry.first); });
  for (const Unit& unit : context_.state.units) {
    Machine* machine = unit.bmc ? find_value(machines_, unit.bmc->mac) : nullptr;
    if (machine == nullptr) continue;
    const Device& bmc = devices.at(unit.bmc->mac);
    if (!bmc.is_up()) machine->fresh_until = {};
    if (bmc.reading.power == Power::off) {
      machine->judged_from = context_.now + spin_up_time;
      machine->tracks.clear();
    }
    // A fault outlasts a BMC that cannot be read, since nothing has shown that it is mended.
    if (!unit.disabled && !bmc.is_down()) add_warnings(unit.number, *machine, report.warnings);
  }
}

void SensorWatch::add_warnings(int unit, const Machine& machine, Warnings& warnings) const {
  using Kind = SensorFault::Kind;
  if (machine.failures >= failures_to_warn)
    warnings.push_back(warn.sensors_unreadable({.unit = unit}, unit, machine.trouble));
  std::set<std::string> failed_supplies;
  for (const SensorReading& reading : machine.readings) {
    const Track* track = find_value(machine.tracks, reading.name);
    if (track == nullptr || is_ignored(reading)) continue;
    const SensorFault& fault = track->standing;
    const std::string& name = fault.kind == Kind::supply_failed ? reading.supply : reading.name;
    const Subject subject{.unit = unit, .sensor = name};
    if (fault.kind == Kind::warning || fault.kind == Kind::critical) {
      const auto& row = fault.kind == Kind::warning ? warn.sensor_warning : warn.sensor_critical;
      warnings.push_back(row(subject, unit, name, fault.text, what_to_check(reading.kind)));
    } else if (fault.kind == Kind::fan_stopped) {
      warnings.push_back(warn.fan_stopped(subject, unit, name, fault.text));
    } else if (fault.kind == Kind::supply_failed && failed_supplies.insert(name).second) {
      warnings.push_back(warn.power_supply_failed(subject, unit, name, fault.text));
    }
  }
}

void SensorWatch::compare_with(const Report& before) {
  for (const api::Unit& unit : context_.report.status.units) {
    if (!unit.bmc || (!is_down(unit.bmc) && !is_down(unit.gateway))) continue;
    const api::Unit* earlier = before.unit_of({.mac = unit.bmc->mac});
    const Machine* machine = find_value(machines_, unit.bmc->mac.value());
    if (earlier == nullptr || is_down(earlier->bmc) || is_down(earlier->gateway) ||
        machine == nullptr || machine->summary.empty())
      continue;
    context_.log({.name = "last-readings",
                  .message = fmt::format("unit {}'s last readings, at {}: {}", unit.unit,
                                         timestamp(machine->summary_time), machine->summary),
                  .unit = unit.unit});
  }
}

std::vector<api::Sensor> SensorWatch::sensors_of(const Unit& unit) const {
  const Machine* machine = unit.bmc ? find_value(machines_, unit.bmc->mac) : nullptr;
  if (machine == nullptr) return {};
  const bool is_fresh = fresh_machine(unit) != nullptr;
  auto sensors = transformed(machine->readings, [&](const SensorReading& reading) {
    api::Sensor sensor{unit.number, reading.name, reading.kind, {}, SensorState::unknown};
    if (!is_fresh) return sensor;
    sensor.value = reading.value;
    // A machine that is off has no tracks, and its fans are meant to stand still.
    const Track* track = is_ignored(reading) ? nullptr : find_value(machine->tracks, reading.name);
    const SensorState found =
        track != nullptr ? judge_sensor(reading, machine->readings).state() : SensorState::ok;
    if (reading.value || found != SensorState::ok)
      sensor.state = track != nullptr ? std::max(found, track->standing.state()) : found;
    return sensor;
  });
  sort_worst_first(sensors);
  return sensors;
}

std::vector<api::Vitals> SensorWatch::vitals() const {
  std::vector<api::Vitals> all;
  for (const Unit& unit : context_.state.units) {
    const Machine* machine = fresh_machine(unit);
    if (machine == nullptr) continue;
    all.push_back({.unit = unit.number, .power = machine_power(machine->readings)});
    if (const SensorReading* hottest = hottest_sensor(machine->readings)) {
      all.back().hottest_sensor = hottest->name;
      all.back().temperature = hottest->value;
    }
  }
  return all;
}

api::GetTrend::Reply SensorWatch::trend_of(const Unit& unit) const {
  const Machine* machine = unit.bmc ? find_value(machines_, unit.bmc->mac) : nullptr;
  if (machine == nullptr) return {};
  const auto known = [](float value) {
    return std::isfinite(value) ? std::optional(std::round(value * 10.0) / 10) : std::nullopt;
  };
  return {transformed(machine->trend,
                      [&](const Point& point) {
                        return api::PastVitals{timestamp(point.time), known(point.temperature),
                                               known(point.power)};
                      }),
          transformed(machine->readings, [](const SensorReading& reading) {
            return api::SensorLimits{reading.name, reading.warning, reading.critical};
          })};
}

api::ListSensors::Reply SensorWatch::list() const {
  api::ListSensors::Reply reply;
  for (const Unit& unit : context_.state.units) {
    append(reply.sensors, sensors_of(unit));
    const Machine* machine = fresh_machine(unit);
    const auto watts = machine != nullptr ? machine_power(machine->readings) : std::nullopt;
    if (!watts) continue;
    reply.total_power = reply.total_power.value_or(0) + *watts;
    ++reply.machines_measured;
  }
  sort_worst_first(reply.sensors);
  return reply;
}

}  // namespace gcipu
