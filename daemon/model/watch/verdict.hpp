#pragma once

#include "daemon/model/machines/holds.hpp"

namespace gcipu {

/// The one answer to whether a new job may use each machine, and the pod. No front end has a rule
/// of its own.
class Verdict {
 public:
  Verdict(Story& story, const Holds& holds) : story_(story), holds_(holds) {}

  /// Fills in each unit's `out_of_service` and the check, and makes the pod's state agree with
  /// them. The report must have all its warnings.
  void assess(Report& report, std::time_t wall);

 private:
  Story& story_;
  const Holds& holds_;
  /// When each unit went out of service. The story has only those whose cause outlasts a restart.
  std::map<int, std::string> since_ = story_.out_since;
};

/// What it would disturb to stop these units.
api::Impact impact_of(const api::Status& status, const std::set<int>& units);

}  // namespace gcipu
