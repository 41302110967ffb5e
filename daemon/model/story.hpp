#pragma once

#include <map>
#include <set>

#include "common/api/records.hpp"
#include "common/api/warning.hpp"
#include "daemon/model/watch/sensor_rules.hpp"

namespace gcipu {

BOOST_DESCRIBE_STRUCT(Subject, (), (link, mac, address, unit, number, sensor, card))
BOOST_DESCRIBE_STRUCT(SensorFault, (), (kind, text, limit))

/// A warning's code, and what it is about.
using WarningKey = std::pair<std::string, Subject>;

/// A sensor whose loss is to be noticed. It has given a value, or has a fault.
struct KnownSensor {
  SensorKind kind{};
  std::string supply;
  Limits warning;
  Limits critical;
  bool has_had_value = false;

  bool operator==(const KnownSensor&) const = default;
};
BOOST_DESCRIBE_STRUCT(KnownSensor, (), (kind, supply, warning, critical, has_had_value))
using KnownSensors = std::map<std::string, KnownSensor>;

/// What one BMC's sensors and logs have shown.
struct SensorMemory {
  /// Its key in Story::sensor_lists.
  int list = 0;
  /// The BMC's firmware when they were last read. Another version may name them otherwise.
  std::string firmware;
  /// Each is as it was when it began.
  std::map<std::string, SensorFault> faults;
  /// Why the sensors and the logs cannot be read, once that has lasted.
  std::string trouble;
  std::string log_trouble;
  /// The text of its Trend, while the machine is silent.
  std::string last_hour;
};
BOOST_DESCRIBE_STRUCT(SensorMemory, (), (list, firmware, faults, trouble, log_trouble, last_hour))

/// Where a machine is on its way back into service. An outage is `excused` if an admin caused it,
/// or if it took many machines at once.
BOOST_DEFINE_ENUM_CLASS(Recovery, none, failing, excused, written, settling, trial_due)

/// What decides when one machine returns to service.
struct ServiceRecord {
  std::optional<api::VipuAgent> agent;
  Recovery recovery = Recovery::none;
  /// What took it out last, and whether that was a sensor.
  std::string fault;
  bool is_by_sensor = false;
  /// Why its last trial, or the last look at its agent, went badly.
  std::string trouble;
  /// The times of the last day's failures.
  std::vector<int64_t> failures;
  bool is_quarantined = false;
  /// The last fault that no admin caused, once it had been in service.
  std::optional<api::Outage> last_outage;
};
BOOST_DESCRIBE_STRUCT(ServiceRecord, (),
                      (agent, recovery, fault, is_by_sensor, trouble, failures, is_quarantined,
                       last_outage))

/// What has been found wrong, and what the log has been told. It is stored, so that a restart
/// neither forgets a fault nor reports one twice. A steady pod does not change it.
struct Story {
  api::PodState pod = api::PodState::waiting;
  std::map<std::string, api::LinkState> links;
  std::map<int, api::UnitState> unready_units;
  std::map<Mac, std::string> down_since;
  /// The message of each warning whose start has been logged, and whose end has not.
  std::map<WarningKey, std::string> warnings;
  /// IPUoF under each unit's number, and the controller under 0.
  std::set<int> silent_services;
  /// Machines of one model have the same sensors, and share a list.
  std::map<int, KnownSensors> sensor_lists;
  std::map<Mac, SensorMemory> sensors;
  /// What was wrong with the stored state, until a reload shows that an admin has seen it.
  std::string damage;
  /// When each unit went out of service.
  std::map<int, std::string> out_since;
  /// Each machine is known by its gateway.
  std::map<Mac, ServiceRecord> service;
  std::optional<std::string> controller_version;
  /// The cause of each IPU's error, by its gateway and its index.
  std::map<Mac, std::map<int, std::string>> ipu_errors;
  /// The parts that an admin has taken out of a slot. Its addresses are no evidence for them, and
  /// they give those up without consent.
  std::set<Mac> vacated;
  /// What each tool holds, under the name that it gave.
  std::map<std::string, api::Hold> holds;
};
BOOST_DESCRIBE_STRUCT(Story, (),
                      (pod, links, unready_units, down_since, warnings, silent_services,
                       sensor_lists, sensors, damage, out_since, service, controller_version,
                       ipu_errors, vacated, holds))

}  // namespace gcipu
