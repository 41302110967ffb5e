#pragma once

#include <functional>
#include <string>
#include <vector>

#include "ctl/remote/remote.hpp"
#include "ctl/terminal/console.hpp"
#include "ctl/vipu/tables.hpp"

namespace gcipu {

inline constexpr const char* cluster_name = "da-cluster";

struct GatewayService {
  std::string name;
  bool active = false;
};

/// A gateway and its V-IPU services. Each call throws Error if it fails or is not understood.
class Gateway {
 public:
  explicit Gateway(Remote reached) : remote(std::move(reached)) {}

  Remote remote;
  GatewayService controller;
  GatewayService agent;

  /// Fills in the two services, by what they run.
  void find_services();

  /// These need its controller to be running.
  std::vector<Row> agents();
  std::vector<Row> clusters();
  std::vector<Row> partitions();
  /// Its "status" and "board serial number", and more.
  Row describe_agent(const std::string& name);
  /// `key` is remove_partition, remove_cluster or remove_agent.
  void remove(const char* key, const std::string& name, std::chrono::seconds limit);
  void wait_for_controller();
  /// Makes an agent for the gateway at `address` if there is none, and returns its name once it is
  /// up.
  std::string ensure_agent(const std::string& address);
  /// Shows the results, and throws Error, naming the rows, unless all have passed.
  void test_cluster(Console& console);

 private:
  std::vector<Row> list(const char* key, const std::vector<std::string>& headings);

  /// This vipu-admin's word for it, once that is known.
  std::string verb_to_remove_;
};

/// One for each unit that is in use, in order, with its services found.
std::vector<Gateway> find_gateways(const Rack& rack);
Gateway& master_of(std::vector<Gateway>& gateways, const Rack& rack);

/// Says what it is doing, and then that it still is, with the time.
void with_progress(Console& console, const std::string& what, const std::function<void()>& work);

}  // namespace gcipu
