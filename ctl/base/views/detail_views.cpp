#include <fmt/chrono.h>

#include "common/base/clock.hpp"
#include "common/text/text.hpp"
#include "ctl/base/views/views.hpp"

namespace gcipu {
namespace {

std::string time_left(int64_t seconds) {
  if (seconds >= 86400) return fmt::format("{}d{}h", seconds / 86400, seconds % 86400 / 3600);
  if (seconds >= 3600) return fmt::format("{}h{}m", seconds / 3600, seconds % 3600 / 60);
  return fmt::format("{}m{}s", seconds / 60, seconds % 60);
}

std::string counters_view(const char* lead, const std::vector<api::Counter>& counters) {
  std::vector<std::string> parts;
  for (const api::Counter& counter : counters) {
    if (counter.value != 0) parts.push_back(shown(counter.value) + " " + shown(counter.name));
  }
  return wrap(lead, parts.empty() ? "none" : join(parts));
}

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

std::string sensor_table(const std::vector<api::Sensor>& sensors) {
  Table table({"UNIT", "SENSOR", "KIND", "VALUE", "STATE"});
  for (const api::Sensor& sensor : sensors)
    table.add(row_of(sensor.unit, sensor.name, sensor.kind, reading_cell(sensor),
                     sensor_state_cell(sensor.state)));
  return table.str();
}

}  // namespace

std::string unit_view(const api::UnitDetails& details) {
  const api::Unit& unit = details.unit;
  const Cell state = state_cell(unit.state);
  std::string text = fmt::format("Unit {}{} is {}.\n\n", unit.unit,
                                 unit.master ? ", the master," : "", paint(state.text, state.tone));
  Table parts({"PART", "STATE", "ADDRESS", "MAC", "LINK"});
  Table facts;
  facts.add({{"Serial"}, {shown(unit.serial)}});
  for (const api::Role role : all_roles) {
    const auto part = part_in(unit, role);
    const bool is_out_of_reach = role == api::Role::rnic && !unit.rnic.reachable;
    parts.add(row_of(noun_for(role),
                     is_out_of_reach ? Cell{"out of reach"} : state_cell(state_of(part)),
                     address_of(part), mac_of(part),
                     role == api::Role::rnic ? unit.rnic.link.value_or("") : ""));
    if (part && part->down_since)
      facts.add({{fmt::format("{} down since", noun_for(role))}, {shown(part->down_since)}});
  }
  if (unit.disabled_reason) facts.add({{"Disabled for"}, {shown(unit.disabled_reason)}});
  facts.add({{"Power"}, {shown(details.power)}});
  facts.add({{"BMC firmware"}, {shown(details.firmware)}});
  facts.add({{"BMC login"}, {shown(details.login)}});
  facts.add({{"Certificate"}, {shown(details.certificate)}});
  text += parts.str() + "\n" + facts.str() + "\nEvidence\n";
  for (const api::Evidence& item : details.evidence)
    text += wrap("  - ", shown(item.fact) + ": " + shown(item.source));
  return details.sensors.empty() ? text : text + "\n" + sensor_table(details.sensors);
}

std::string leases_view(const api::ListLeases::Reply& reply) {
  Table table({"ADDRESS", "MAC", "LINK", "PART", "STATE", "EXPIRES"});
  for (const api::Lease& lease : reply.leases) {
    const std::string part = (lease.unit ? shown(lease.unit) + " " : "") +
                             (lease.host ? shown(lease.host) : shown(lease.role));
    table.add(row_of(lease.address, lease.mac, lease.link, part, state_cell(lease.state),
                     lease.expires_in ? time_left(*lease.expires_in) : "-"));
  }
  return (reply.leases.empty() ? "No device has asked for an address yet.\n" : table.str()) + "\n" +
         counters_view("Received: ", reply.received) + counters_view("Sent:     ", reply.sent) +
         counters_view("Dropped:  ", reply.dropped);
}

std::string event_view(const api::Event& event) {
  const bool is_info = event.level == api::Level::info;
  const std::string text = (is_info ? "" : shown(event.level) + ": ") + shown(event.message);
  return fmt::format("{} {}\n", paint(shown(event.time), Tone::faint),
                     paint(text, is_info ? Tone::plain : Tone::caution));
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
