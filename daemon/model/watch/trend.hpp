#pragma once

#include <map>

#include "daemon/model/watch/readings.hpp"

namespace gcipu {

/// One machine's highest temperature, its power and each sensor, over its last hour of readings.
class Trend {
 public:
  Trend() = default;
  /// Reads what text() wrote.
  explicit Trend(std::string_view text);

  void extend(std::time_t time, const std::vector<SensorReading>& readings);
  /// The oldest comes first.
  std::vector<api::PastVitals> points() const;
  std::vector<api::PastReading> points_of(const std::string& sensor) const;
  /// One short line without the sensors, since the state holds one for each silent machine.
  std::string text() const;

 private:
  /// The values are in tenths.
  struct Point {
    std::time_t time;
    std::optional<int32_t> temperature;
    std::optional<int32_t> power;
  };

  std::vector<Point> points_;
  /// Each sensor's values belong to the last of the points. NaN stands for none.
  std::map<std::string, std::vector<float>> sensors_;
};

}  // namespace gcipu
