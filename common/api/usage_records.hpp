#pragma once

#include <optional>
#include <string>

#include "common/api/declare.hpp"
#include "common/api/enums.hpp"

// The API's records of who uses the IPUs, and has used them.
namespace gcipu::api {

struct Ipu {
  /// It is null for a PCIe IPU.
  std::optional<int> unit;
  int index = 0;
  IpuState state = IpuState::unknown;
  std::optional<std::string> partition;
  std::optional<std::string> user;
  std::optional<double> utilisation;
  std::optional<double> temperature;
  std::optional<std::string> error;
  std::optional<int64_t> corrected_errors;
};
API_RECORD(
    Ipu,
    "One IPU. state: ok, error or unknown. utilisation is in per cent, and temperature in Celsius.",
    unit, index, state, partition, user, utilisation, temperature, error, corrected_errors)

struct MachineUsage {
  /// The number that it had last.
  int unit = 0;
  std::optional<std::string> serial;
  double availability = 0;
  int64_t outages = 0;
  std::optional<double> energy_kwh;
  double ipu_hours = 0;
  int64_t observed_seconds = 0;
  int64_t unmetered_seconds = 0;
};
API_RECORD(MachineUsage,
           "One machine over a period. Its energy leaves out the time that was unmetered.", unit,
           serial, availability, outages, energy_kwh, ipu_hours, observed_seconds,
           unmetered_seconds)

struct UserUsage {
  std::string user;
  double ipu_hours = 0;
  double energy_kwh = 0;
};
API_RECORD(UserUsage, "One user over a period.", user, ipu_hours, energy_kwh)

}  // namespace gcipu::api
