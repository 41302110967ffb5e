#pragma once

#include <bitset>

#include "daemon/model/timetable.hpp"
#include "daemon/model/watch/sensor_rules.hpp"

namespace gcipu {

/// Keeps each BMC's latest readings, and turns the faults that last into warnings.
class SensorWatch {
 public:
  explicit SensorWatch(Context& context) : context_(context) {}

  /// Returns whether a fault has shown once, so that a second reading should follow soon.
  bool take(const Mac& bmc, const input::HealthRead& read);
  void run_deadlines();

  /// Adds the warnings to a report that Health has assessed.
  void assess(Report& report);
  /// Logs the last readings of each machine that has fallen silent since `before`.
  void compare_with(const Report& before);

  /// They are worst first.
  std::vector<api::Sensor> sensors_of(const Unit& unit) const;
  api::ListSensors::Reply list() const;
  std::vector<api::Vitals> vitals() const;
  api::GetTrend::Reply trend_of(const Unit& unit) const;

 private:
  /// What is remembered of one sensor, so that its warning does not come and go.
  struct Track {
    SensorFault standing;
    /// Which of the last three readings were worse than the standing fault.
    std::bitset<3> worse;
    int better_in_a_row = 0;

    void follow(const SensorFault& found, std::optional<double> value, bool is_after_gap);
  };

  /// One point of a machine's trend. A value that is not known is NaN.
  struct Point {
    std::time_t time;
    float temperature;
    float power;
  };

  struct Machine {
    std::vector<Point> trend;
    std::vector<SensorReading> readings;
    std::map<std::string, Track> tracks;
    /// Once this has passed, the readings are unknown.
    Deadline fresh_until;
    /// Why the last read failed, and how many in a row have.
    std::string trouble;
    int failures = 0;
    /// Fans take a moment to spin up, so nothing is judged before this.
    Time judged_from = long_ago;
    /// The last readings that were taken while it was on.
    std::string summary;
    std::time_t summary_time = 0;
  };

  static void merge(Machine& machine, const input::HealthRead& read);
  void extend_trend(Machine& machine) const;
  bool is_running(const Mac& bmc, std::optional<Power> power) const;
  bool is_ignored(const SensorReading& reading) const;
  /// Returns null unless the unit's readings are fresh.
  const Machine* fresh_machine(const Unit& unit) const;
  void add_warnings(int unit, const Machine& machine, Warnings& warnings) const;

  Context& context_;
  Timetable<Mac> timetable_{context_};
  std::map<Mac, Machine> machines_;
};

}  // namespace gcipu
