#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/api/records.hpp"

namespace gcipu {

/// Such as "no BMC yet, gateway booting". Empty if the unit does not hold the pod back.
std::string lacking(const api::Unit& unit);

/// Completes "check ...", for a unit that lacks something.
std::string cable_to_check(const api::Unit& unit, const api::Status& status);

class UnitProgress {
 public:
  /// A line for each unit that differs from the last status.
  std::vector<std::string> changes(const api::Status& status);

 private:
  std::map<int, std::string> lines_;
};

}  // namespace gcipu
