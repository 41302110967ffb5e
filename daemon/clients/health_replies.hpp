#pragma once

#include "common/text/json_fwd.hpp"
#include "daemon/model/watch/readings.hpp"

// What a BMC's pages of sensors and log entries mean. Nothing here trusts their shape.
namespace gcipu {

/// This many sensors are looked through for the faulty ones.
inline constexpr size_t max_sensors_read = 16 * max_sensors;

/// Reads a Redfish Sensor, Fan or PowerSupply, an expanded collection of them, a Thermal, a Power
/// or a ThermalMetrics, or the older API's sensors/enumerate. A PowerSupply's "Metrics" may hold
/// that page. A sensor of a kind that we do not show is left out.
std::vector<SensorReading> sensors_in(const Json& page);

/// What stays the same of a sensor that a BMC lists on several pages, under several spellings.
std::string sensor_key(const SensorReading& reading);

/// The reading that a member of a Sensors collection stands for, or null.
const SensorReading* sensor_at(const std::string& path, const std::vector<SensorReading>& known);

/// Adds the readings of `more` that `known` lacks. Of the rest, it takes only a worse health.
void add_new_sensors(std::vector<SensorReading>& known, const std::vector<SensorReading>& more);

/// Gives each name that is used again a number, as in "Inlet #2". Past the limit, it drops the
/// last of the sensors that are well.
void make_names_unique(std::vector<SensorReading>& sensors);

/// Reads a page of a Redfish LogEntry collection, or the older API's logging/enumerate.
std::vector<BmcLogEntry> log_entries_in(const Json& page);
/// The paths of the entries that such a page only links to.
std::vector<std::string> log_entry_links_in(const Json& page);

/// Puts the oldest first. A BMC may list 10 before 9, or the newest first.
void sort_log(std::vector<BmcLogEntry>& entries);

}  // namespace gcipu
