#pragma once

#include "daemon/clients/bmc_client.hpp"

namespace gcipu {

/// Reads the sensors and the event log of a BMC that `client` is logged in to.
class HealthReader {
 public:
  HealthReader(BmcClient& client, HealthPlan plan) : client_(client), plan_(std::move(plan)) {}

  /// A page that fails is reported in the result. It throws only if the login fails.
  Task<input::HealthRead> read(std::optional<Power> power);

 private:
  using Readings = std::vector<SensorReading>;

  Task<> find_sensors();
  Task<> read_known_sensors();
  /// Keeps the page among `pages` only if it adds a sensor to `known`.
  Task<> try_page(std::string path, Readings& known, std::vector<std::string>& pages);
  Task<Json> get_older(std::string path);
  Task<std::string> find_log();
  Task<> read_log();

  BmcClient& client_;
  HealthPlan plan_;
  input::HealthRead found_;
};

}  // namespace gcipu
