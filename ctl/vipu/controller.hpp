#pragma once

#include "common/api/room.hpp"
#include "ctl/base/terminal/console.hpp"
#include "ctl/vipu/tables.hpp"

namespace gcipu {

inline constexpr const char* cluster_name = "da-cluster";
inline constexpr auto partition_limit = std::chrono::minutes(15);

struct GatewayService {
  std::string name;
  bool active = false;
};

/// What a V-IPU controller lists.
struct VipuRecords {
  std::vector<Agent> agents;
  std::vector<ClusterRow> clusters;
  std::vector<PartitionRow> partitions;
};

/// A gateway and its V-IPU services, or a switched pod's server and its controller. Each call
/// throws Error if it fails or is not understood.
class Gateway : public Remote {
 public:
  Gateway(Remote remote, Timekeeper& clock) : Remote(std::move(remote)), clock_(&clock) {}

  GatewayService controller;
  GatewayService agent;

  void find_services();
  /// Starts the controller if need be, and waits until it answers.
  void start_controller();

  // The rest need this gateway's controller to be running.
  std::vector<Agent> agents() { return read_list<Agent>(ask("list_agents"), "agent"); }
  std::vector<ClusterRow> clusters() {
    return read_list<ClusterRow>(ask("list_clusters"), "cluster");
  }
  std::vector<PartitionRow> all_partitions(std::chrono::seconds limit = std::chrono::seconds(60)) {
    return read_list<PartitionRow>(ask("list_partitions", {}, limit), "partition");
  }
  /// Leaves out those that only withhold a machine.
  std::vector<PartitionRow> partitions() {
    return filtered(all_partitions(), [](const auto& row) { return !is_withholding(row); });
  }
  /// Returns nothing if this controller has no such thing.
  std::optional<Words> allocations();
  std::optional<std::string> version();
  VipuRecords records() { return {agents(), clusters(), partitions()}; }
  Printout partition_file(const std::string& partition) {
    return ask("get_partition_file", {{"name", partition}, {"gcd", "0"}});
  }
  /// Returns the partition once it is active, has failed or has gone, or else after `limit`.
  PartitionRow wait_until_settled(const std::string& partition, Duration limit);
  /// Throws Error unless the partition becomes active.
  PartitionRow wait_until_active(const std::string& partition);
  /// The result holds "status", and usually "board serial number".
  Row describe_agent(const std::string& agent_name);
  /// `key` is remove_partition, remove_allocation, remove_cluster or remove_agent.
  void remove(const char* key, const Words& names);
  /// Removes each allocation that the controller lets go of.
  void drop_allocations(const Words& names);
  /// Removes our withholdings, and the allocations of ours if no partition is left.
  void give_all_back();
  /// Removes this gateway's partitions, and stops its controller for good.
  void stop_controller();
  /// Makes an agent for the gateway at `host` if there is none, and returns its name. If its
  /// machine is `there`, this waits until the agent is up.
  std::string ensure_agent(const std::string& host, bool there = true);
  /// Shows the results, and throws Error unless every test has passed.
  void test_cluster(Console& console, const std::string& cluster);

 private:
  Timekeeper* clock_;
  /// The verb that this vipu-admin uses for removing, once that is known.
  std::string verb_to_remove_;
};

Words names_of(const auto& records) {
  return transformed(records, [](const auto& record) { return record.name; });
}

/// The first version in a text, without its build.
std::optional<std::string> version_in(std::string_view text);

/// A unit's gateway, with its services known.
Gateway find_gateway(const Rack& rack, const api::Unit& unit);

/// The gateways of the units that are in use, in order. With `disabled`, it returns instead the
/// disabled units' gateways that are still up.
std::vector<Gateway> find_gateways(const Rack& rack, bool disabled = false);

/// Where the pod's controller belongs: on the master's gateway, or on a switched pod's server. This
/// runs no command.
Gateway reach_controller(const Rack& rack);
/// The same, with its services known.
Gateway find_controller(const Rack& rack);

/// Says `what` it is doing, and says so again every 20 s until `work` ends.
void with_progress(Console& console, const std::string& what, const std::function<void()>& work);

}  // namespace gcipu
