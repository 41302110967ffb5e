#pragma once

#include "daemon/model/machines/holds.hpp"
#include "daemon/model/watch/probation.hpp"

namespace gcipu {

/// The one answer to whether a new job may use each machine. No front end has a rule of its own.
class Verdict : public Piece {
 public:
  Verdict(const Piece& piece, Story& story, const Holds& holds, Probation& probation)
      : Piece(piece), story_(story), holds_(holds), probation_(probation) {}

  /// Fills in each unit's `out_of_service`, and adds the warnings that follow from it. The report
  /// must have shown its other warnings.
  void assess(Report& report);

 private:
  /// The worst warning of each kind that each unit has.
  struct Faults {
    std::map<int, const Warning*> own;
    std::map<int, const Warning*> sensors;
    /// V-IPU cannot use these, however well they are.
    std::map<int, const Warning*> vipu;
  };

  static Faults faults_in(const Report& report);
  void follow_outages(const Report& report, const Faults& faults);
  std::optional<api::OutOfService> why_out(const api::Unit& unit, const Faults& faults) const;
  std::optional<api::OutOfService> why_worked_on(const api::Unit& unit) const;
  std::optional<api::OutOfService> why_not_back(const api::Unit& unit) const;
  std::optional<Warning> cap_sensors(Report& report, const Faults& faults) const;
  Warnings probation_warnings(const Report& report) const;
  void note_times(Report& report);

  Story& story_;
  const Holds& holds_;
  Probation& probation_;
  /// When each unit went out of service. The story has only those whose cause outlasts a restart.
  std::map<int, std::string> since_ = story_.out_since;
  std::set<int> with_sensor_faults_;
};

/// What it would disturb to stop these units.
api::Impact impact_of(const api::Status& status, const std::set<int>& units);

}  // namespace gcipu
