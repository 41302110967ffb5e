#include "daemon/clients/health_replies.hpp"

#include <cmath>
#include <map>
#include <set>

#include "common/clock.hpp"
#include "common/containers.hpp"
#include "common/json.hpp"
#include "common/text.hpp"

namespace gcipu {
namespace {

using Readings = std::vector<SensorReading>;

constexpr size_t longest_name = 64;

/// A BMC may give the largest number of its type in place of a reading.
std::optional<double> plausible(double value) {
  return std::abs(value) < 1e6 ? std::optional(value) : std::nullopt;
}

std::optional<double> number_at(const Json& object, std::string_view key) {
  const Json& value = member(object, key);
  return value.is_number() ? plausible(value.get<double>()) : std::nullopt;
}

/// A limit of 0 means none.
Limits limits_of(std::optional<double> low, std::optional<double> high) {
  return {low == 0 ? std::nullopt : low, high == 0 ? std::nullopt : high};
}

std::string with_underscores(std::string name) {
  std::ranges::replace(name, ' ', '_');
  return name;
}

/// bmcweb shows the sensor fan0_0 as "fan0 0". It gets back the name that the BMC's own tools use.
std::string name_in(const Json& item) {
  std::string id = string_member(item, item.contains("MemberId") ? "MemberId" : "Id");
  const std::string name(trim(string_member(item, item.contains("Name") ? "Name" : "FanName")));
  if (name.empty()) return id;
  const std::string joined = with_underscores(name);
  const bool is_openbmc =
      id.ends_with(joined) || string_member(item, "@odata.id").ends_with(joined);
  return is_openbmc ? joined : name;
}

/// Gives "ps0" for ps0_input_power, and nothing for a sensor that is not a power supply's.
std::string supply_of(const std::string& name) {
  const std::string lower = lower_case(with_underscores(name));
  const size_t digits = lower.find_first_of("0123456789");
  constexpr std::array starts{"ps", "psu", "psu_", "powersupply", "power_supply", "power_supply_"};
  if (digits == std::string::npos || !contains(starts, lower.substr(0, digits))) return {};
  return name.substr(0, lower.find_first_not_of("0123456789", digits));
}

SensorReading new_reading(const std::string& name, SensorKind kind, std::optional<double> value) {
  SensorReading reading{printable(name, longest_name), kind, value};
  if (kind == SensorKind::power) reading.supply = supply_of(reading.name);
  return reading;
}

void apply_status(const Json& item, SensorReading& reading) {
  const Json& status = member(item, "Status");
  const std::string state = string_member(status, "State");
  // What is not working may still show its last reading, or 0.
  if (contains(std::array{"Absent", "Disabled", "UnavailableOffline", "StandbyOffline"}, state))
    reading.value.reset();
  const std::string health = state == "Absent" ? "" : string_member(status, "Health");
  if (health == "Warning") reading.health = SensorState::warning;
  if (health == "Critical") reading.health = SensorState::critical;
}

/// `limits` gives those of a level. A fatal limit stands in for a critical one that is missing.
void apply_limits(const auto& limits, const char* warning_level, SensorReading& reading) {
  reading.warning = limits(warning_level);
  reading.critical = limits("Critical");
  if (!reading.critical.low) reading.critical.low = limits("Fatal").low;
  if (!reading.critical.high) reading.critical.high = limits("Fatal").high;
}

/// An item of the lists in Thermal and Power (DSP0268).
SensorReading listed_reading(const Json& item, SensorKind kind, std::string_view key) {
  SensorReading reading = new_reading(name_in(item), kind, number_at(item, key));
  const auto limits = [&](const std::string& level) {
    return limits_of(number_at(item, "LowerThreshold" + level),
                     number_at(item, "UpperThreshold" + level));
  };
  apply_limits(limits, "NonCritical", reading);
  apply_status(item, reading);
  return reading;
}

void read_thermal(const Json& page, Readings& found) {
  for (const Json& item : member(page, "Temperatures"))
    found.push_back(listed_reading(item, SensorKind::temperature, "ReadingCelsius"));
  for (const Json& item : member(page, "Fans")) {
    const char* key = item.contains("ReadingRPM") ? "ReadingRPM" : "Reading";
    SensorReading fan = listed_reading(item, SensorKind::fan, key);
    // A percentage is the speed that the BMC asks for, so it says nothing of the fan.
    if (string_member(item, "ReadingUnits") == "Percent") {
      if (fan.health == SensorState::ok) continue;
      fan.value.reset();
    }
    found.push_back(fan);
  }
}

void read_supply(const Json& item, const std::string& name, Readings& found) {
  const char* output =
      item.contains("PowerOutputWatts") ? "PowerOutputWatts" : "LastPowerOutputWatts";
  for (const auto& [key, suffix] :
       {std::pair{"PowerInputWatts", "_input_power"}, {output, "_output_power"}}) {
    // A supply with no reading at all still has its health.
    if (!item.contains(key) && (key != output || item.contains("PowerInputWatts"))) continue;
    SensorReading reading = new_reading(name + suffix, SensorKind::power, number_at(item, key));
    reading.supply = printable(name, longest_name);
    apply_status(item, reading);
    found.push_back(reading);
  }
}

void read_power_page(const Json& page, Readings& found) {
  for (const Json& item : member(page, "Voltages"))
    found.push_back(listed_reading(item, SensorKind::voltage, "ReadingVolts"));
  if (const Json& controls = member(page, "PowerControl");
      controls.is_array() && !controls.empty() && controls[0].contains("PowerConsumedWatts")) {
    found.push_back(new_reading(total_power_sensor, SensorKind::power,
                                number_at(controls[0], "PowerConsumedWatts")));
  }
  const Json& supplies = member(page, "PowerSupplies");
  if (!supplies.is_array() || supplies.size() > max_sensors) return;
  const auto names = transformed(supplies, name_in);
  size_t index = 0;
  for (const Json& item : supplies) {
    // Some BMCs call every supply "Power Supply".
    const std::string& name = names[index];
    const bool is_own = !name.empty() && std::ranges::count(names, name) == 1;
    if (item.is_object()) read_supply(item, is_own ? name : fmt::format("ps{}", index), found);
    ++index;
  }
}

/// A Sensor resource (DSP0268). ReadingType is optional, and ReadingUnits is in UCUM.
void read_sensor(const Json& item, Readings& found) {
  static const std::map<std::string, SensorKind> kinds{
      {"Cel", SensorKind::temperature}, {"Temperature", SensorKind::temperature},
      {"RPM", SensorKind::fan},         {"{rev}/min", SensorKind::fan},
      {"Rotational", SensorKind::fan},  {"W", SensorKind::power},
      {"Power", SensorKind::power},     {"V", SensorKind::voltage},
      {"Voltage", SensorKind::voltage}, {"A", SensorKind::current},
      {"Current", SensorKind::current}};
  const SensorKind* kind = find_value(kinds, string_member(item, "ReadingUnits"));
  if (kind == nullptr && string_member(item, "ReadingUnits") != "%")
    kind = find_value(kinds, string_member(item, "ReadingType"));
  if (kind == nullptr) {
    // A fan's reading and limits may be percentages, with its speed beside them.
    if (!item.contains("SpeedRPM")) return;
    found.push_back(new_reading(name_in(item), SensorKind::fan, number_at(item, "SpeedRPM")));
    return apply_status(item, found.back());
  }
  SensorReading reading = new_reading(name_in(item), *kind, number_at(item, "Reading"));
  const Json& thresholds = member(item, "Thresholds");
  const auto limits = [&](const std::string& level) {
    return limits_of(number_at(member(thresholds, "Lower" + level), "Reading"),
                     number_at(member(thresholds, "Upper" + level), "Reading"));
  };
  apply_limits(limits, "Caution", reading);
  apply_status(item, reading);
  found.push_back(reading);
}

/// The path ends in sensors/KIND/NAME. The value and its limits are all scaled.
void read_older_sensor(const std::string& path, const Json& item, Readings& found) {
  static const std::map<std::string, SensorKind> kinds{{"temperature", SensorKind::temperature},
                                                       {"fan_tach", SensorKind::fan},
                                                       {"power", SensorKind::power},
                                                       {"voltage", SensorKind::voltage},
                                                       {"current", SensorKind::current}};
  const auto words = split(path, '/');
  const SensorKind* kind = words.size() > 2 ? find_value(kinds, words[words.size() - 2]) : nullptr;
  if (kind == nullptr || !item.contains("Value")) return;
  const double scale = number_at(item, "Scale").value_or(0);
  const auto scaled = [&](const char* key) -> std::optional<double> {
    const Json& raw = member(item, key);
    if (!raw.is_number()) return std::nullopt;
    // Dividing by 1000 gives 40.3 where multiplying by 0.001 gives 40.300000000000004.
    const double factor = std::pow(10, std::abs(scale));
    const double value = scale < 0 ? raw.get<double>() / factor : raw.get<double>() * factor;
    return plausible(value);
  };
  SensorReading reading = new_reading(words.back(), *kind, scaled("Value"));
  reading.warning = limits_of(scaled("WarningLow"), scaled("WarningHigh"));
  reading.critical = limits_of(scaled("CriticalLow"), scaled("CriticalHigh"));
  if (member(item, "Functional") == false || member(item, "Available") == false)
    reading.value.reset();
  if (member(item, "Functional") == false) reading.health = SensorState::critical;
  found.push_back(reading);
}

api::Level level_of(const std::string& severity) {
  const std::string word = severity.substr(severity.rfind('.') + 1);
  if (contains(std::array{"Critical", "Error", "Alert", "Emergency"}, word))
    return api::Level::error;
  return word == "Warning" ? api::Level::warning : api::Level::info;
}

void read_entry(const Json& item, std::vector<BmcLogEntry>& entries) {
  constexpr size_t longest_message = 300;
  constexpr double year_9999 = 253402300799;
  std::string message = string_member(item, "Message");
  if (message.empty()) message = string_member(item, "MessageId");
  if (message.empty()) return;
  // The older API's message is only a name, and its details are kept apart.
  for (const Json& detail : member(item, "AdditionalData")) {
    if (detail.is_string() && !detail.get<std::string>().starts_with('_'))
      message += " " + detail.get<std::string>();
  }
  const Json& id = member(item, "Id");
  BmcLogEntry entry{printable(id.is_string() ? id.get<std::string>() : to_text(id)),
                    parse_timestamp(string_member(item, "Created")),
                    level_of(string_member(item, "Severity")), printable(message, longest_message)};
  if (const Json& milliseconds = member(item, "Timestamp"); milliseconds.is_number())
    entry.time =
        static_cast<std::time_t>(std::clamp(milliseconds.get<double>() / 1000, 0.0, year_9999));
  entries.push_back(entry);
}

std::string same_sensor_key(const SensorReading& reading) {
  return lower_case(with_underscores(reading.name)) + "/" + name_of(reading.kind);
}

}  // namespace

std::vector<SensorReading> sensors_in(const Json& page) {
  Readings found;
  read_thermal(page, found);
  read_power_page(page, found);
  read_sensor(page, found);
  for (const Json& item : member(page, "Members")) read_sensor(item, found);
  if (const Json& objects = member(page, "data"); objects.is_object()) {
    for (auto it = objects.begin(); it != objects.end(); ++it)
      read_older_sensor(it.key(), *it, found);
  }
  std::erase_if(found, [](const SensorReading& reading) { return reading.name.empty(); });
  found.resize(std::min(found.size(), max_sensors));
  return found;
}

bool add_new_sensors(std::vector<SensorReading>& known, const std::vector<SensorReading>& more) {
  const auto keys = transformed(known, same_sensor_key);
  for (const SensorReading& reading : more) {
    if (known.size() < max_sensors && !contains(keys, same_sensor_key(reading)))
      known.push_back(reading);
  }
  return known.size() > keys.size();
}

void make_names_unique(std::vector<SensorReading>& sensors) {
  sensors.resize(std::min(sensors.size(), max_sensors));
  std::set<std::string> taken;
  for (SensorReading& reading : sensors) {
    const std::string name = reading.name;
    for (int number = 2; !taken.insert(reading.name).second; ++number)
      reading.name = fmt::format("{} #{}", name, number);
  }
}

std::vector<BmcLogEntry> log_entries_in(const Json& page) {
  std::vector<BmcLogEntry> entries;
  for (const char* key : {"Members", "data"}) {
    for (const Json& item : member(page, key)) read_entry(item, entries);
  }
  return entries;
}

void sort_log(std::vector<BmcLogEntry>& entries) {
  const auto number = [](const BmcLogEntry& entry) { return parse_integer(entry.id); };
  if (std::ranges::all_of(entries, [&](const auto& entry) { return number(entry).has_value(); }))
    std::ranges::stable_sort(entries, {}, number);
}

}  // namespace gcipu
