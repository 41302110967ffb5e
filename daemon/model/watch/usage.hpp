#pragma once

#include <ctime>
#include <map>
#include <string>

namespace gcipu {

/// Times are in seconds.
struct MachineUse {
  int unit = 0;
  double observed = 0;
  double unavailable = 0;
  double outages = 0;
  double joules = 0;
  double unmetered = 0;
  double ipu_seconds = 0;

  void add(const MachineUse& later, double share) {
    unit = later.unit;
    observed += share * later.observed;
    unavailable += share * later.unavailable;
    outages += share * later.outages;
    joules += share * later.joules;
    unmetered += share * later.unmetered;
    ipu_seconds += share * later.ipu_seconds;
  }
};

struct UserUse {
  double ipu_seconds = 0;
  double joules = 0;

  void add(const UserUse& later, double share) {
    ipu_seconds += share * later.ipu_seconds;
    joules += share * later.joules;
  }
};

/// What the pod did between two times. Its amounts come from the monotonic clock, so a step of the
/// wall clock can move them to another date, but cannot change them.
struct Usage {
  std::time_t start = 0;
  std::time_t end = 0;
  double observed = 0;
  /// A machine is known by its serial, or if it has none by `unit_key` and its number.
  std::map<std::string, MachineUse> machines;
  std::map<std::string, UserUse> users;

  static constexpr std::string_view unit_key = "unit ";

  void add(const Usage& later, double share = 1) {
    start = end == 0 ? later.start : std::min(start, later.start);
    end = std::max(end, later.end);
    observed += share * later.observed;
    for (const auto& [key, use] : later.machines) machines[key].add(use, share);
    for (const auto& [name, use] : later.users) users[name].add(use, share);
  }
};

}  // namespace gcipu
