#pragma once

#include <ctime>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/api/records.hpp"

// What a BMC says about its machine's health, in one form for all of its APIs. Text is escaped.
namespace gcipu {

using api::Limits;
using api::SensorKind;
using api::SensorState;

inline constexpr size_t max_sensors = 256;
inline constexpr size_t max_log_entries = 4096;
inline constexpr const char* total_power_sensor = "total_power";

struct SensorReading {
  std::string name;
  SensorKind kind{};
  std::optional<double> value;
  Limits warning;
  Limits critical;
  /// The BMC's own judgement.
  SensorState health = SensorState::ok;
  /// The power supply that draws or gives this power, if any.
  std::string supply;
};

struct BmcLogEntry {
  std::string id;
  /// By the BMC's clock, which may be far out.
  std::optional<std::time_t> time;
  api::Level level = api::Level::info;
  std::string message;
  /// The message without the details that only the older API adds. It is empty if there are none.
  std::string bare_message;
};

struct BmcLogPage {
  std::string path;
  /// It has shown entries, so it is a fault if it is absent.
  bool has_had_entries = false;
};

/// Where a BMC keeps these things. Finding that out takes many requests, and reading them few.
struct BmcPages {
  std::string system;
  /// The Redfish pages of each chassis.
  std::vector<std::vector<std::string>> sensors;
  bool has_older_sensors = false;
  /// The sensors that Redfish has listed. The older API may still show one that has since gone.
  std::set<std::string> redfish_sensors;
  std::vector<BmcLogPage> logs;
  /// While one of these is set, every read looks for those pages again.
  bool may_lack_sensors = true;
  bool may_lack_logs = true;
};

struct HealthPlan {
  BmcPages pages;
  bool find_pages = false;
  bool read_log = false;
};

}  // namespace gcipu
