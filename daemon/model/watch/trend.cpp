#include "daemon/model/watch/trend.hpp"

#include <cmath>

#include "common/base/clock.hpp"
#include "common/base/containers.hpp"
#include "common/text/text.hpp"
#include "daemon/model/watch/sensor_rules.hpp"

namespace gcipu {
namespace {

constexpr size_t points_in_an_hour = 120;

std::optional<int32_t> in_tenths(std::optional<double> value) {
  return value ? std::optional(static_cast<int32_t>(std::lround(*value * 10))) : std::nullopt;
}

std::optional<double> from_tenths(std::optional<int32_t> tenths) {
  return tenths ? std::optional(*tenths / 10.0) : std::nullopt;
}

}  // namespace

Trend::Trend(std::string_view text) {
  // Unsigned sums wrap, so a clock that was set back comes out right.
  uint32_t time = 0;
  for (const std::string& point : split(text, ' ')) {
    const auto fields = transformed(split(point, ','), parse_integer);
    if (fields.size() != 3 || points_.size() == points_in_an_hour) break;
    time += static_cast<uint32_t>(fields[0].value_or(0));
    points_.push_back({time, fields[1], fields[2]});
  }
}

void Trend::extend(std::time_t time, const std::vector<SensorReading>& readings) {
  if (points_.size() == points_in_an_hour) points_.erase(points_.begin());
  const SensorReading* hottest = hottest_sensor(readings);
  points_.push_back({time, in_tenths(hottest != nullptr ? hottest->value : std::nullopt),
                     in_tenths(machine_power(readings))});
  auto before = std::exchange(sensors_, {});
  for (const SensorReading& reading : readings) {
    sensors_.insert(before.extract(reading.name));
    std::vector<float>& values = sensors_[reading.name];
    if (values.size() == points_.size()) values.erase(values.begin());
    values.push_back(static_cast<float>(reading.value.value_or(NAN)));
  }
}

std::vector<api::PastReading> Trend::points_of(const std::string& sensor) const {
  const std::vector<float> values = value_or_empty(sensors_, sensor);
  auto point = points_.end() - std::ssize(values);
  return transformed(values, [&](double value) {
    return api::PastReading{
        timestamp(point++->time),
        std::isnan(value) ? std::nullopt : std::optional(std::round(value * 1000) / 1000)};
  });
}

std::vector<api::PastVitals> Trend::points() const {
  return transformed(points_, [](const Point& point) {
    return api::PastVitals{timestamp(point.time), from_tenths(point.temperature),
                           from_tenths(point.power)};
  });
}

/// Each point has the seconds since the one before, and its two values.
std::string Trend::text() const {
  const auto field = [](std::optional<int32_t> tenths) {
    return tenths ? std::to_string(*tenths) : "";
  };
  std::time_t before = 0;
  const auto format_point = [&](const Point& point) {
    return fmt::format("{},{},{}", point.time - std::exchange(before, point.time),
                       field(point.temperature), field(point.power));
  };
  return join(transformed(points_, format_point), " ");
}

}  // namespace gcipu
