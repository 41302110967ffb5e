// Sets V-IPU up for a switched pod, whose controller runs on the server.

#include "common/files/peek.hpp"
#include "common/text/text.hpp"
#include "ctl/base/views/views.hpp"
#include "ctl/ops/install/steps.hpp"
#include "ctl/ops/install/vipu_work.hpp"

namespace gcipu {
namespace {

class HostVipu : VipuWork {
 public:
  HostVipu(Session& run, const Rack& pod) : VipuWork(run, pod, find_controller(pod)) {}

  void run() {
    read_records();
    if (!rack.credentials().shared.gateway && (clusters.empty() || session.options.vipu.rebuild)) {
      session.lacks_password = true;
      return console.warn("V-IPU is left as it is, since there is no gateway password.");
    }
    if (session.options.vipu.rebuild && !(agents.empty() && clusters.empty()))
      tear_down("a rebuild was asked for");
    if (!clusters.empty() && !exists(own_cluster_path)) {
      leave_as_it_is();
      return tell_daemon();
    }
    if (!clusters.empty() && have_machines_changed(rack.status())) {
      return console.warn(
          "V-IPU is left as it is, though the machines that are ready are not those that it was "
          "set up with. When no job runs, run this again with --rebuild-vipu.");
    }
    if (clusters.empty()) stop_other_controllers(find_gateways(rack));
    claim_cluster();
    // A machine that has died or come back since is no reason to stop the jobs on the others.
    const PartitionRow* own = find_own_partition();
    provide_partition(own != nullptr && !own->is_broken() ? own->size
                                                          : own_partition_size(rack.status()));
    tell_daemon();
  }
};

}  // namespace

void set_up_host_vipu(Session& session) {
  const Rack rack(session.site);
  // With no machine ready, show_pod() says why.
  if (session.options.vipu.skip || std::ranges::none_of(rack.status().units, is_sound)) return;
  HostVipu(session, rack).run();
}

}  // namespace gcipu
