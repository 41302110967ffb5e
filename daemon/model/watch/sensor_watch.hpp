#pragma once

#include <bitset>

#include "daemon/model/piece.hpp"
#include "daemon/model/watch/trend.hpp"

namespace gcipu {

/// Keeps each BMC's latest readings, and turns the faults that last into warnings.
class SensorWatch : public Piece {
 public:
  SensorWatch(const Piece& piece, Story& story) : Piece(piece), story_(story) {}

  /// Takes up what an earlier run knew.
  void start();
  /// Returns whether a fault has shown once, so that a second reading should follow soon.
  bool take(const Mac& bmc, const input::HealthRead& read);
  void run_deadlines();

  void forget_the_departed();
  /// Adds the warnings to a report that Health has assessed.
  void assess(Report& report);
  /// Logs and stores the last readings of each machine that has fallen silent since `before`.
  void compare(const Report& before, const Report& report);

  // In sensor_views.cpp.
  /// They are worst first.
  std::vector<api::Sensor> sensors_of(const Unit& unit) const;
  api::ListSensors::Reply list() const;
  std::vector<api::Vitals> vitals(const Focus& focus) const;
  std::vector<api::Vitals> vitals() const { return vitals(Focus::on_all(state_.units.size())); }
  api::GetTrend::Reply trend_of(const Unit& unit) const;
  std::vector<api::PastReading> trend_of(const Unit& unit, const std::string& sensor) const;

 private:
  /// What is remembered of one sensor, so that its warning does not come and go.
  struct Track {
    SensorFault standing;
    /// Which of the last three readings were worse than the standing fault.
    std::bitset<3> worse;
    int better_in_a_row = 0;
    /// What the latest reading showed. It is not set if that reading could not be judged.
    std::optional<SensorState> latest;

    void follow(const SensorFault& found, std::optional<double> value);
  };

  struct Machine {
    Trend trend;
    std::vector<SensorReading> readings;
    std::map<std::string, Track> tracks;
    /// Once this has passed, the readings are unknown.
    Deadline fresh_until;
    /// How many reads of the sensors, and of the logs, have failed in a row.
    int failures = 0;
    int log_failures = 0;
    bool is_off = false;
    /// These are as at the last assessment.
    std::optional<Power> power;
    bool had_gateway = false;
    bool was_bmc_away = false;
    /// Fans take a moment to spin up, so only heat is judged before this.
    Time judged_from = long_ago;
    /// Sensors appear late after a machine or its BMC starts, so none is missed before this.
    Time missed_from = long_ago;
    /// The last readings that were taken while it was on.
    std::string summary;
    std::time_t summary_time = 0;
  };

  void note_power(Machine& machine, bool is_on) const;
  bool note_troubles(Machine& machine, SensorMemory& memory, const input::HealthRead& read) const;
  bool judge(const Mac& bmc, KnownSensors& known, const input::HealthRead& read);
  void remember(const Machine& machine, SensorMemory& memory, const KnownSensors& known);
  void follow_parts(const Unit& unit, const Report& report, Machine& machine) const;
  bool is_running(const Mac& bmc, std::optional<Power> power) const;
  bool is_ignored(int unit, const SensorReading& reading) const;
  /// Returns null unless the unit's readings are fresh.
  const Machine* fresh_machine(const Unit& unit) const;
  Warnings faults_of(int unit, const Machine& machine) const;

  Story& story_;
  Timetable<Mac> timetable_{agenda_};
  std::map<Mac, Machine> machines_;
};

}  // namespace gcipu
