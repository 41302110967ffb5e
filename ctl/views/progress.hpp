#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/json_fwd.hpp"

namespace gcipu {

/// Such as "no BMC yet, gateway booting". Empty if the unit does not hold the pod back.
std::string lacking(const Json& unit);

bool is_up(const Json& part);

/// Completes "check ...", for a unit that lacks something.
std::string cable_to_check(const Json& unit, const Json& status);

class UnitProgress {
 public:
  /// A line for each unit that differs from the last status.
  std::vector<std::string> changes(const Json& status);

 private:
  std::map<std::string, std::string> lines_;
};

}  // namespace gcipu
