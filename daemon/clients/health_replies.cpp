#include "daemon/clients/health_replies.hpp"

#include <cmath>
#include <map>
#include <set>

#include "common/base/containers.hpp"
#include "common/text/json.hpp"
#include "common/text/text.hpp"
#include "daemon/clients/bmc_links.hpp"
#include "daemon/model/watch/sensor_rules.hpp"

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

/// bmcweb puts a sensor's kind before its name in its path, as in Sensors/fantach_fan0.
std::string name_in_path(const std::string& path) {
  std::string name = last_segment(path);
  for (const std::string_view kind :
       {"temperature_", "fantach_", "fan_tach_", "power_", "voltage_", "current_"}) {
    if (name.starts_with(kind)) return name.substr(kind.size());
  }
  return name;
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
  if (name.empty() && value) reading.name = name_of(kind);
  if (kind == SensorKind::power) reading.supply = supply_of(reading.name);
  return reading;
}

void apply_status(const Json& item, SensorReading& reading) {
  const Json& status = member(item, "Status");
  const std::string state = string_member(status, "State");
  // What is not working may still show its last reading, or 0.
  if (contains(std::array{"Absent", "Disabled", "UnavailableOffline", "StandbyOffline"}, state) ||
      member(item, "Enabled") == false)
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

bool is_percentage(const Json& item) {
  return contains(std::array{"%", "percent"}, lower_case(string_member(item, "ReadingUnits")));
}

void read_thermal(const Json& page, Readings& found) {
  for (const Json& item : member(page, "Temperatures"))
    found.push_back(listed_reading(item, SensorKind::temperature, "ReadingCelsius"));
  for (const Json& item : member(page, "Fans")) {
    const char* key = item.contains("ReadingRPM") ? "ReadingRPM" : "Reading";
    SensorReading fan = listed_reading(item, SensorKind::fan, key);
    // A percentage is the speed that the BMC asks for, so it says nothing of the fan.
    if (is_percentage(item)) {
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
  if (!supplies.is_array()) return;
  const auto names = transformed(supplies, name_in);
  std::map<std::string, int> uses;
  for (const std::string& name : names) ++uses[name];
  size_t index = 0;
  for (const Json& item : supplies) {
    // Some BMCs call every supply "Power Supply".
    const std::string& name = names[index];
    const bool is_own = !name.empty() && uses[name] == 1;
    if (item.is_object()) read_supply(item, is_own ? name : fmt::format("ps{}", index), found);
    ++index;
  }
}

/// How a reading in some unit becomes one in ours.
struct SensorUnit {
  SensorKind kind;
  double times = 1;
  double divisor = 1;
  double offset = 0;
};

/// ReadingUnits should be in UCUM, and is a word in older bmcweb. ReadingType is optional.
const SensorUnit* unit_of_sensor(const Json& item) {
  static const auto units = [] {
    std::map<std::string, SensorUnit> all;
    const auto add = [&](const char* names, SensorUnit unit) {
      for (const std::string& name : split(names, ' ')) all.emplace(name, unit);
    };
    add("cel c celsius degc degreesc temperature", {SensorKind::temperature});
    add("k kelvin", {SensorKind::temperature, 1, 1, -273.15});
    add("[degf] f fahrenheit", {SensorKind::temperature, 5, 9, -32});
    add("rpm rpms {rev}/min rotational", {SensorKind::fan});
    add("w watt watts power", {SensorKind::power});
    add("mw", {SensorKind::power, 1, 1000});
    add("kw", {SensorKind::power, 1000});
    add("v volt volts voltage", {SensorKind::voltage});
    add("mv", {SensorKind::voltage, 1, 1000});
    add("a amp amps ampere amperes current", {SensorKind::current});
    add("ma", {SensorKind::current, 1, 1000});
    return all;
  }();
  if (is_percentage(item)) return nullptr;
  const SensorUnit* unit = find_value(units, lower_case(string_member(item, "ReadingUnits")));
  return unit != nullptr ? unit : find_value(units, lower_case(string_member(item, "ReadingType")));
}

/// A Sensor resource (DSP0268).
void read_sensor(const Json& item, Readings& found) {
  const SensorUnit* unit = unit_of_sensor(item);
  if (unit == nullptr) {
    // A fan's reading and limits may be percentages, with its speed beside them.
    if (!item.contains("SpeedRPM")) return;
    found.push_back(new_reading(name_in(item), SensorKind::fan, number_at(item, "SpeedRPM")));
    return apply_status(item, found.back());
  }
  const auto reading_in = [&](const Json& holder) -> std::optional<double> {
    const Json& raw = member(holder, "Reading");
    if (!raw.is_number() || member(holder, "Activation") == "Disabled") return std::nullopt;
    return plausible((raw.get<double>() + unit->offset) * unit->times / unit->divisor);
  };
  SensorReading reading = new_reading(name_in(item), unit->kind, reading_in(item));
  const Json& thresholds = member(item, "Thresholds");
  const auto limits = [&](const std::string& level) {
    return limits_of(reading_in(member(thresholds, "Lower" + level)),
                     reading_in(member(thresholds, "Upper" + level)));
  };
  apply_limits(limits, "Caution", reading);
  apply_status(item, reading);
  found.push_back(reading);
}

/// An excerpt of a Sensor is named after that, so that the two count as one.
std::string name_of_excerpt(const Json& excerpt, const std::string& otherwise) {
  const std::string name = name_in_path(string_member(excerpt, "DataSourceUri"));
  return name.empty() ? otherwise : name;
}

/// A member of a collection, which may be one of ThermalSubsystem or PowerSubsystem (DSP0268).
void read_resource(const Json& item, Readings& found) {
  const auto is_a = [&](const char* type, const char* collection) {
    return string_member(item, "@odata.type").starts_with(type) ||
           link_path(item).find(collection) != std::string::npos;
  };
  if (is_a("#Fan.", "/Fans/") || item.contains("SpeedPercent")) {
    const Json& speed = member(item, "SpeedPercent");
    found.push_back(new_reading(name_of_excerpt(speed, name_in(item)), SensorKind::fan,
                                number_at(speed, "SpeedRPM")));
    apply_status(item, found.back());
  } else if (is_a("#PowerSupply.", "/PowerSupplies/")) {
    const Json& metrics = member(item, "Metrics");
    Json supply{{"Status", member(item, "Status")}};
    for (const auto& [from, to] : {std::pair{"InputPowerWatts", "PowerInputWatts"},
                                   {"OutputPowerWatts", "PowerOutputWatts"}}) {
      if (metrics.contains(from)) supply[to] = member(member(metrics, from), "Reading");
    }
    // bmcweb calls every supply "Power Supply".
    const std::string id = item.contains("Id") ? string_member(item, "Id") : name_in(item);
    read_supply(supply, parse_integer(id) ? "ps" + id : id, found);
  } else {
    read_sensor(item, found);
  }
}

void read_thermal_metrics(const Json& page, Readings& found) {
  for (const Json& item : member(page, "TemperatureReadingsCelsius")) {
    found.push_back(new_reading(name_of_excerpt(item, string_member(item, "DeviceName")),
                                SensorKind::temperature, number_at(item, "Reading")));
  }
}

/// The path ends in sensors/KIND/NAME. The value and its limits are all scaled.
void read_older_sensor(const std::string& path, const Json& item, Readings& found) {
  static const std::map<std::string, SensorKind> kinds{{"temperature", SensorKind::temperature},
                                                       {"fan_tach", SensorKind::fan},
                                                       {"fan", SensorKind::fan},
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
  // The older servers give a boolean as a number.
  const auto is_false = [&](const char* key) {
    return member(item, key) == false || member(item, key) == 0;
  };
  if (is_false("Functional") || is_false("Available") || is_false("Present")) reading.value.reset();
  if (is_false("Functional") && !is_false("Present")) reading.health = SensorState::critical;
  found.push_back(reading);
}

}  // namespace

std::vector<SensorReading> sensors_in(const Json& page) {
  Readings found;
  read_thermal(page, found);
  read_power_page(page, found);
  read_thermal_metrics(page, found);
  read_resource(page, found);
  for (const Json& item : member(page, "Members")) read_resource(item, found);
  for (const auto& [path, item] : entries_of(member(page, "data")))
    read_older_sensor(path, item, found);
  std::erase_if(found, [](const SensorReading& reading) { return reading.name.empty(); });
  found.resize(std::min(found.size(), max_sensors_read));
  return found;
}

std::string sensor_key(const SensorReading& reading) {
  std::string name = lower_case(with_underscores(reading.name));
  // One page's ps0 is another's powersupply0.
  if (!supply_of(name).empty()) name.replace(0, name.find_first_of("0123456789"), "ps");
  return name + "/" + name_of(reading.kind);
}

const SensorReading* sensor_at(const std::string& path, const std::vector<SensorReading>& known) {
  if (path.find("/Sensors/") == std::string::npos) return nullptr;
  const std::array names{last_segment(path), name_in_path(path)};
  return find_where(known, [&](const SensorReading& one) { return contains(names, one.name); });
}

void add_new_sensors(std::vector<SensorReading>& known, const std::vector<SensorReading>& more) {
  std::map<std::string, size_t> places;
  for (size_t at = 0; at < known.size(); ++at) places.emplace(sensor_key(known[at]), at);
  for (const SensorReading& reading : more) {
    if (const size_t* at = find_value(places, sensor_key(reading))) {
      known[*at].health = std::max(known[*at].health, reading.health);
    } else if (known.size() < max_sensors_read) {
      known.push_back(reading);
    }
  }
}

void make_names_unique(std::vector<SensorReading>& sensors) {
  std::set<std::string> taken;
  std::map<std::string, int> repeats;
  for (SensorReading& reading : sensors) {
    const std::string name = reading.name;
    while (!taken.insert(reading.name).second)
      reading.name = fmt::format("{} #{}", name, ++repeats[name] + 1);
  }
  if (sensors.size() <= max_sensors) return;
  const Readings all = sensors;
  std::stable_partition(sensors.begin(), sensors.end(), [&](const SensorReading& one) {
    return judge_sensor(one, all).kind != SensorFault::Kind::none;
  });
  sensors.resize(max_sensors);
}

}  // namespace gcipu
