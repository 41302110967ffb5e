#pragma once

#include "common/json_fwd.hpp"
#include "daemon/model/watch/readings.hpp"

// What a BMC's pages of sensors and log entries mean. Nothing here trusts their shape.
namespace gcipu {

/// Reads a Redfish Sensor, an expanded collection of them, a Thermal or a Power, or the older API's
/// sensors/enumerate. A sensor of a kind that we do not show is left out.
std::vector<SensorReading> sensors_in(const Json& page);

/// Adds the readings of `more` that `known` lacks. Returns whether there were any. A BMC may list
/// one sensor on several pages, with spaces or with underscores in its name.
bool add_new_sensors(std::vector<SensorReading>& known, const std::vector<SensorReading>& more);

/// Gives each name that is used again a number, as in "Inlet #2", and drops what is past the limit.
void make_names_unique(std::vector<SensorReading>& sensors);

/// Reads a page of a Redfish LogEntry collection, or the older API's logging/enumerate.
std::vector<BmcLogEntry> log_entries_in(const Json& page);

/// Puts the oldest first, if the ids are serial numbers. A BMC may list 10 before 9.
void sort_log(std::vector<BmcLogEntry>& entries);

}  // namespace gcipu
