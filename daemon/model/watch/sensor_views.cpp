// How a SensorWatch shows its readings to the front ends.
#include "daemon/model/watch/sensor_watch.hpp"

namespace gcipu {
namespace {

void sort_worst_first(std::vector<api::Sensor>& sensors) {
  std::ranges::stable_sort(sensors, std::greater{}, &api::Sensor::state);
}

}  // namespace

const SensorWatch::Machine* SensorWatch::fresh_machine(const Unit& unit) const {
  const Device* bmc = device_of(unit.bmc, state_.devices);
  if (bmc == nullptr || !bmc->is_up() || bmc->login.state != LoginState::ok) return nullptr;
  const Machine* machine = find_value(machines_, unit.bmc->mac);
  return machine != nullptr && machine->fresh_until.is_set() ? machine : nullptr;
}

std::vector<api::Sensor> SensorWatch::sensors_of(const Unit& unit) const {
  const Machine* machine = unit.bmc ? find_value(machines_, unit.bmc->mac) : nullptr;
  if (machine == nullptr) return {};
  const bool is_fresh = fresh_machine(unit) != nullptr;
  auto sensors = transformed(machine->readings, [&](const SensorReading& reading) {
    api::Sensor sensor{unit.number, reading.name, reading.kind, {}, SensorState::unknown};
    const Track* track = find_value(machine->tracks, reading.name);
    if (!is_fresh || track == nullptr || !track->latest) return sensor;
    sensor.value = reading.value;
    if (reading.value) sensor.state = SensorState::ok;
    if (!is_ignored(unit.number, reading))
      sensor.state = std::max({sensor.state, *track->latest, track->standing.state()});
    return sensor;
  });
  sort_worst_first(sensors);
  return sensors;
}

std::vector<api::Vitals> SensorWatch::vitals(const Focus& focus) const {
  std::vector<api::Vitals> all;
  for (const Unit& unit : focus.of(state_.units)) {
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
  return {machine->trend.points(), transformed(machine->readings, [](const SensorReading& reading) {
            return api::SensorLimits{reading.name, reading.warning, reading.critical};
          })};
}

std::vector<api::PastReading> SensorWatch::trend_of(const Unit& unit,
                                                    const std::string& sensor) const {
  const Machine* machine = unit.bmc ? find_value(machines_, unit.bmc->mac) : nullptr;
  return machine != nullptr ? machine->trend.points_of(sensor) : std::vector<api::PastReading>();
}

api::ListSensors::Reply SensorWatch::list() const {
  api::ListSensors::Reply reply;
  for (const Unit& unit : state_.units) {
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
