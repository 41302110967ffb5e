#include <fmt/chrono.h>

#include "common/base/clock.hpp"
#include "common/base/containers.hpp"
#include "common/text/text.hpp"
#include "ctl/base/views/views.hpp"

namespace gcipu {
namespace {

Cell reading_cell(const api::Sensor& sensor) {
  if (!sensor.value) return {"-"};
  const bool is_small =
      sensor.kind == api::SensorKind::voltage || sensor.kind == api::SensorKind::current;
  return {fmt::format("{:.{}f} {}", *sensor.value, is_small ? 2 : 0, symbol_for(sensor.kind))};
}

Cell sensor_state_cell(api::SensorState state) {
  return {shown(state), state == api::SensorState::ok         ? Tone::good
                        : state == api::SensorState::critical ? Tone::bad
                                                              : Tone::caution};
}

std::string in_local_zone(const std::string& time) {
  const auto seconds = parse_timestamp(time);
  return seconds ? fmt::format("{:%F %T %Z}", fmt::localtime(*seconds)) : shown(time);
}

}  // namespace

std::string sensor_table(const std::vector<api::Sensor>& sensors) {
  Table table({"UNIT", "SENSOR", "KIND", "VALUE", "STATE"});
  for (const api::Sensor& sensor : sensors)
    table.add(row_of(sensor.unit, sensor.name, sensor.kind, reading_cell(sensor),
                     sensor_state_cell(sensor.state)));
  return table.str();
}

std::string sensors_view(const api::ListSensors::Reply& reply) {
  if (reply.sensors.empty())
    return "No sensor has been read. `gcctl status` shows whether the BMCs answer.\n";
  std::string text = sensor_table(reply.sensors);
  if (!reply.total_power) return text;
  return text + fmt::format("\nThe pod draws {:.0f} W, measured on {}.\n", *reply.total_power,
                            counted(static_cast<size_t>(reply.machines_measured), "machine"));
}

std::string history_view(const std::vector<api::PastEvent>& events) {
  if (events.empty()) return "Nothing is recorded for that.\n";
  std::string text;
  for (const api::PastEvent& event : events) {
    std::string message = event.message;
    if (event.first_time)
      message += fmt::format(" ({} times since {})", event.count, in_local_zone(*event.first_time));
    text +=
        event_view({.time = in_local_zone(event.time), .level = event.level, .message = message});
  }
  return text;
}

std::string check_view(const api::CheckPod::Reply& reply) {
  constexpr size_t most_reasons = 3;
  auto parts = reply.reasons;
  if (parts.size() > most_reasons) {
    parts.resize(most_reasons);
    parts.push_back(fmt::format("and {} more", reply.reasons.size() - most_reasons));
  }
  if (parts.empty()) parts.push_back(reply.summary);
  std::string level = shown(reply.level);
  for (char& letter : level) letter = static_cast<char>(std::toupper(letter));
  // Nagios takes whatever follows a bar for measurements.
  return fmt::format("{}: {}\n", level, join(split(shown(join(parts, "; ")), '|'), "\\x7c"));
}

}  // namespace gcipu
