#include "common/files/peek.hpp"
#include "common/text/text.hpp"
#include "ctl/base/system/parallel.hpp"
#include "ctl/ops/install/steps.hpp"
#include "ctl/ops/install/vipu_work.hpp"

namespace gcipu {
namespace {

class DirectVipu : VipuWork {
 public:
  DirectVipu(Session& run, const Rack& pod, std::vector<Gateway> all)
      : VipuWork(run, pod, find_controller(pod)), gateways(std::move(all)) {}

  void run() {
    stop_other_controllers(gateways);
    read_records();
    const std::string mismatch = find_mismatch(*this, transformed(gateways, &Gateway::address));
    if (const std::string reason = reason_to_rebuild(); !reason.empty()) {
      tear_down(reason);
    } else if (!mismatch.empty() && has_others_partitions()) {
      leave_as_it_is();
      return console.warn(fmt::format(
          "It is not as we would make it: {}. --rebuild-vipu makes it anew.", mismatch));
    } else if (!mismatch.empty()) {
      tear_down(mismatch);
    }
    claim_cluster();
    provide_partition(cluster_name, size, [&] {
      if (clusters.empty()) create_cluster();
      master.test_cluster(console, cluster_name);
      if (const size_t all = gateways.size() * ipus_per_machine; size < all)
        console.warn(fmt::format(
            "A partition's size is a power of two, so it has {} of the {} IPUs.", size, all));
    });
    tell_daemon(members);
  }

 private:
  std::vector<Gateway> gateways;
  size_t size = partition_size(gateways.size());
  std::vector<api::Unit> members = filtered(rack.status().units, std::not_fn(is_disabled));

  /// Returns an empty string unless the cluster is of no use to anyone.
  std::string reason_to_rebuild() {
    if (agents.empty() && clusters.empty() && partitions.empty()) return {};
    if (session.options.vipu.rebuild) return "a rebuild was asked for";
    if (have_machines_changed(rack.status(), members))
      return "the machines or their addresses have changed";
    const PartitionRow* own = find_own_partition();
    if (own == nullptr || !own->is_active()) return {};
    const Printout file = master.partition_file(own_partition);
    if (!parse_json(file.finished.out)) file.reject("this is not JSON");
    const std::string fault = check_partition_file(file.finished.out, rack.status()).fault;
    return fault.empty() ? "" : "the partition " + fault;
  }

  void create_cluster() {
    change("restart the V-IPU agents", [&] {
      in_parallel(gateways.size(), [&](size_t i) {
        gateways[i].ask("restart_service", {{"service", gateways[i].agent.name}});
      });
    });
    const std::string how_many = counted(gateways.size(), "agent");
    change(fmt::format("create {} and the cluster {}", how_many, cluster_name), [&] {
      Words names;
      for (const Gateway& gateway : gateways) names.push_back(master.ensure_agent(gateway.address));
      master.ask("create_cluster", {{"name", cluster_name}, {"agents", join(names, ",")}},
                 partition_limit);
    });
  }
};

}  // namespace

std::string find_mismatch(const VipuRecords& records, const Words& gateways) {
  const auto& [agents, clusters, partitions] = records;
  for (const Agent& agent : agents) {
    if (!contains(gateways, agent.host)) return "an agent is not one of the pod's gateways";
  }
  if (clusters.empty()) return {};
  if (agents.size() != gateways.size()) return "the cluster lacks some of the machines";
  return clusters.size() > 1 || clusters[0].name != cluster_name ? "there is another cluster" : "";
}

void set_up_vipu(Session& session) {
  if (session.options.vipu.skip) return;
  const Rack rack(session.site);
  if (!rack.credentials().shared.gateway) {
    session.lacks_password = true;
    return session.console.warn("V-IPU is left as it is, since there is no gateway password.");
  }
  // If the pod is not ready, show_pod() says why.
  if (are_units_ready(rack.status())) DirectVipu(session, rack, find_gateways(rack)).run();
}

}  // namespace gcipu
