#pragma once

#include "common/settings/racks.hpp"
#include "ctl/vipu/controller.hpp"

// Which machines are in which of V-IPU's clusters, and how those are made.
namespace gcipu {

struct ClusterPlan {
  std::string name;
  /// The profile's command that makes a cluster of this shape.
  const char* command = nullptr;
  /// In rack order.
  std::vector<api::Unit> units;
};

/// Whether the parts that a job needs answer, whatever else keeps the machine out of service.
bool is_sound(const api::Unit& unit);

/// One cluster of every machine, dead or alive. There is none for racks of unlike sizes.
std::optional<ClusterPlan> plan_whole_cluster(const api::Status& status);
/// A cluster for each run of sound neighbours in a rack.
std::vector<ClusterPlan> plan_runs(const api::Status& status);

/// The controller does not list a cluster's members, so its name must tell. One that does not is
/// taken to have every machine.
bool cluster_has(const std::string& cluster, const api::Unit& unit);
bool is_our_cluster(const std::string& cluster);

/// Returns null if the unit has none, or if its agent is given by a host name.
const Agent* agent_of(const api::Unit& unit, const std::vector<Agent>& agents);
/// Returns nothing if the unit is in no cluster.
std::optional<std::string> cluster_of(const api::Unit& unit, const VipuRecords& records);
/// The units that have a gateway, and are in a cluster.
std::vector<int> clustered_units(const api::Status& status, const VipuRecords& records);

/// Does one step of work that changes the controller, and says `what` it is.
using Step = std::function<void(const std::string& what, const std::function<void()>& work)>;

/// Makes and tests the pod's cluster, on a controller that has no partition. `scheme` gives the
/// addresses of machines that have never been seen.
void make_clusters(Gateway& controller, const api::Status& status, const AddressScheme& scheme,
                   Console& console, const Step& step);

}  // namespace gcipu
