#include "common/files/peek.hpp"
#include "common/text/text.hpp"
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
    const std::string mismatch = find_mismatch(*this, transformed(gateways, &Gateway::address),
                                               disabled_gateways(rack.status()));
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
    provide_partition(own_partition_size(rack.status()));
    tell_daemon();
  }

 private:
  std::vector<Gateway> gateways;

  /// Returns an empty string unless the cluster is of no use to anyone.
  std::string reason_to_rebuild() {
    if (agents.empty() && clusters.empty() && partitions.empty()) return {};
    if (session.options.vipu.rebuild) return "a rebuild was asked for";
    if (have_machines_changed(rack.status())) return "the machines or their addresses have changed";
    const PartitionRow* own = find_own_partition();
    if (own == nullptr || !own->is_active()) return {};
    const Printout file = master.partition_file(own_partition);
    if (!parse_json(file.finished.out)) file.reject("this is not JSON");
    const std::string fault = check_partition_file(file.finished.out, rack.status()).fault;
    return fault.empty() ? "" : "the partition " + fault;
  }
};

}  // namespace

std::string find_mismatch(const VipuRecords& records, const Words& gateways,
                          const Words& disabled) {
  const auto& [agents, clusters, partitions] = records;
  const Words hosts = transformed(agents, &Agent::host);
  for (const std::string& host : hosts) {
    if (!contains(gateways, host) && !contains(disabled, host))
      return "an agent is not one of the pod's gateways";
  }
  if (clusters.empty()) return {};
  for (const std::string& gateway : gateways) {
    if (!contains(hosts, gateway)) return "the cluster lacks some of the machines";
  }
  return std::ranges::all_of(names_of(clusters), is_our_cluster) ? "" : "there is another cluster";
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
