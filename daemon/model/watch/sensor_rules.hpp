#pragma once

#include "daemon/model/watch/readings.hpp"

// What one set of a machine's readings means, with no regard to earlier ones.
namespace gcipu {

struct SensorFault {
  /// They are in order, from best to worst.
  enum class Kind { none, missing, warning, critical, fan_stopped, supply_failed };
  BOOST_DESCRIBE_NESTED_ENUM(Kind, none, missing, warning, critical, fan_stopped, supply_failed)

  Kind kind = Kind::none;
  /// Completes a sentence that starts with the sensor's name.
  std::string text;
  /// The limit that was crossed, if that is the fault.
  std::optional<double> limit;

  SensorState state() const;
  bool operator==(const SensorFault&) const = default;
};

/// Takes away a value that no sensor of its kind could measure, and returns that as a fault.
SensorFault drop_nonsense(SensorReading& reading);

/// `all` are the readings of the same machine.
SensorFault judge_sensor(const SensorReading& reading, const std::vector<SensorReading>& all);

/// Whether it is a fan's or a power supply's. A machine runs on without one of those.
bool is_of_spare_part(const SensorReading& reading, const std::vector<SensorReading>& all);

/// The machine's own total, or else the sum of its supplies' inputs if each of those is known.
std::optional<double> machine_power(const std::vector<SensorReading>& all);

/// The faulty readings, the hottest, the slowest fan and the power. It is empty if there are none.
std::string summarise_readings(const std::vector<SensorReading>& all);

/// Returns null if no temperature is known.
const SensorReading* hottest_sensor(const std::vector<SensorReading>& all);

}  // namespace gcipu
