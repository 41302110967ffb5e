#pragma once

#include <optional>
#include <string>

#include "common/api/declare.hpp"
#include "common/api/enums.hpp"

// The API's records of what the machines' sensors read.
namespace gcipu::api {

struct Limits {
  std::optional<double> low;
  std::optional<double> high;
};
API_RECORD(Limits, "A reading at or past one of these is a fault.", low, high)

struct SensorLimits {
  std::string name;
  Limits warning;
  Limits critical;
};
API_RECORD(SensorLimits, "The limits that the BMC gives for one sensor.", name, warning, critical)

struct Vitals {
  int unit = 0;
  std::optional<std::string> hottest_sensor;
  std::optional<double> temperature;
  std::optional<double> power;
};
API_RECORD(Vitals, "A machine's highest temperature in Celsius, and its power in watts.", unit,
           hottest_sensor, temperature, power)

struct PastVitals {
  std::string time;
  std::optional<double> temperature;
  std::optional<double> power;
};
API_RECORD(PastVitals, "The same at an earlier time.", time, temperature, power)

struct PastReading {
  std::string time;
  std::optional<double> value;
};
API_RECORD(PastReading, "What one sensor gave at an earlier time.", time, value)

struct Sensor {
  int unit = 0;
  std::string name;
  SensorKind kind{};
  std::optional<double> value;
  SensorState state{};
};
API_RECORD(Sensor,
           "One reading. kind: temperature, fan, power, voltage or current. state: ok, warning, "
           "critical or unknown.",
           unit, name, kind, value, state)

}  // namespace gcipu::api
