#pragma once

#include "ctl/base/terminal/console.hpp"
#include "ctl/vipu/tables.hpp"

namespace gcipu {

inline constexpr const char* cluster_name = "da-cluster";

struct GatewayService {
  std::string name;
  bool active = false;
};

/// A gateway and its V-IPU services, or a switched pod's server and its controller. Each call
/// throws Error if it fails or is not understood.
class Gateway : public Remote {
 public:
  explicit Gateway(Remote remote) : Remote(std::move(remote)) {}

  GatewayService controller;
  GatewayService agent;

  void start_controller() {
    ask(is_this_host() ? "start_host_service" : "start_service", {{"service", controller.name}});
  }
  void wait_for_controller();

  // The rest need this gateway's controller to be running.
  std::vector<Row> agents() { return read_list(ask("list_agents"), "agent", {"host"}); }
  std::vector<Row> clusters() { return read_list(ask("list_clusters"), "cluster", {}); }
  std::vector<Row> partitions(std::chrono::seconds limit = std::chrono::seconds(60)) {
    return read_list(ask("list_partitions", {}, limit), "partition", {"cluster", "size", "state"});
  }
  Printout partition_file(const std::string& partition) {
    return ask("get_partition_file", {{"name", partition}, {"gcd", "0"}});
  }
  /// The result holds "status", and usually "board serial number".
  Row describe_agent(const std::string& agent_name);
  /// `key` is remove_partition, remove_cluster or remove_agent.
  void remove(const char* key, const std::vector<Row>& rows, std::chrono::seconds limit);
  /// Makes an agent for the gateway at `host` if there is none, and returns its name once it is up.
  std::string ensure_agent(const std::string& host);
  /// Shows the results, and throws Error unless every test has passed.
  void test_cluster(Console& console, const std::string& cluster);

 private:
  /// The verb that this vipu-admin uses for removing, once that is known.
  std::string verb_to_remove_;
};

/// The gateways of the units that are in use, in order. With `disabled`, it returns instead the
/// disabled units' gateways that are still up.
std::vector<Gateway> find_gateways(const Rack& rack, bool disabled = false);
Gateway& master_of(std::vector<Gateway>& gateways, const Rack& rack);

/// The units whose gateways have these agents' addresses. An agent may be given by a host name,
/// which says nothing to us, and then every unit that is not disabled counts.
std::vector<api::Unit> units_with_agents(const api::Status& status, const Words& hosts);

/// Returns nothing if this host has no service that runs the controller.
std::optional<Gateway> find_host_controller();
/// Where the pod's controller belongs: on the master's gateway, or on a switched pod's server.
Gateway find_controller(const Rack& rack);

inline constexpr const char* install_controller_fix =
    "install the V-IPU server from Graphcore's release on this host, as a systemd service";

/// Says `what` it is doing, and says so again every 20 s until `work` ends.
void with_progress(Console& console, const std::string& what, const std::function<void()>& work);

}  // namespace gcipu
