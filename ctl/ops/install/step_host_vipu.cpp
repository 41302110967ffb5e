// Sets V-IPU up for a switched pod, whose controller runs on the server.

#include "common/files/peek.hpp"
#include "common/text/text.hpp"
#include "ctl/base/views/views.hpp"
#include "ctl/ops/install/steps.hpp"
#include "ctl/ops/install/vipu_work.hpp"

namespace gcipu {
namespace {

constexpr const char* rebuild_advice = "When no job runs, run this again with --rebuild-vipu.";

bool is_usable(const api::Unit& unit) { return unit.state == api::UnitState::ready; }

std::vector<api::Unit> longest_run(const std::vector<api::Unit>& units, int rack) {
  std::vector<api::Unit> longest;
  std::vector<api::Unit> present;
  for (const api::Unit& unit : units) {
    if (unit.rack != rack) continue;
    is_usable(unit) ? present.push_back(unit) : present.clear();
    if (present.size() > longest.size()) longest = present;
  }
  return longest;
}

class HostVipu : VipuWork {
 public:
  HostVipu(Session& run, const Rack& pod) : VipuWork(run, pod, find_controller(pod)) {
    for (const ClusterPlan& plan : plans_) append(members_, plan.units);
    std::ranges::sort(members_, {}, &api::Unit::unit);
  }

  void run() {
    read_records();
    if (!rack.credentials().shared.gateway && (clusters.empty() || session.options.vipu.rebuild)) {
      session.lacks_password = true;
      return console.warn("V-IPU is left as it is, since there is no gateway password.");
    }
    if (session.options.vipu.rebuild && !(agents.empty() && clusters.empty()))
      tear_down("a rebuild was asked for");
    if (!clusters.empty() && !exists(own_cluster_path)) return adopt();
    if (!clusters.empty() && have_machines_changed(rack.status(), members_)) {
      return console.warn(
          fmt::format("V-IPU is left as it is, though the machines that are ready are not those "
                      "that it was set up with. {}",
                      rebuild_advice));
    }
    if (clusters.empty()) stop_other_controllers(find_gateways(rack));
    claim_cluster();
    name_what_is_left_out();
    // One partition file serves one Poplar process, which can use at most a rack.
    const size_t size =
        partition_size(std::min<size_t>(plans_.front().units.size(), slots_per_rack));
    provide_partition(plans_.front().name, size, [&] {
      for (const ClusterPlan& plan : plans_) {
        if (!contains(names_of(clusters), plan.name)) create_cluster(plan);
        master.test_cluster(console, plan.name);
      }
    });
    tell_daemon(members_);
  }

 private:
  void adopt() {
    leave_as_it_is();
    const auto with_agents =
        filtered(units_with_agents(rack.status(), agents),
                 [](const api::Unit& unit) { return unit.gateway.has_value(); });
    tell_daemon(with_agents);
    std::vector<int> unknown;
    for (const api::Unit& unit : rack.status().units) {
      if (is_usable(unit) && find_by(with_agents, &api::Unit::unit, unit.unit) == nullptr)
        unknown.push_back(unit.unit);
    }
    if (!unknown.empty())
      console.warn(fmt::format("It has no agent for these units: {}. {}", as_ranges(unknown),
                               rebuild_advice));
  }

  void name_what_is_left_out() {
    std::vector<int> left_out;
    for (const api::Unit& unit : rack.status().units) {
      if (find_by(members_, &api::Unit::unit, unit.unit) == nullptr) left_out.push_back(unit.unit);
    }
    if (left_out.empty()) return;
    console.warn(
        fmt::format("A cluster is a run of neighbours that are all ready, so these units are in "
                    "none: {}. Once they are mended: {}",
                    as_ranges(left_out), rebuild_advice));
  }

  void create_cluster(const ClusterPlan& plan) {
    change(
        fmt::format("create {} and the cluster {}", counted(plan.units.size(), "agent"), plan.name),
        [&] {
          const Words names = transformed(plan.units, [&](const api::Unit& unit) {
            return master.ensure_agent(shown(address_of(unit.gateway)));
          });
          master.ask(plan.command,
                     {{"name", plan.name},
                      {"agents", join(names, ",")},
                      {"racks", shown(names.size() / slots_per_rack)}},
                     partition_limit);
        });
  }

  std::vector<ClusterPlan> plans_ = plan_clusters(rack.status());
  std::vector<api::Unit> members_;
};

}  // namespace

std::vector<ClusterPlan> plan_clusters(const api::Status& status) {
  const std::vector<api::Unit>& units = status.units;
  const auto command_for = [](size_t machines) {
    if (machines > slots_per_rack) return "create_racks_cluster";
    return machines == slots_per_rack ? "create_rack_cluster" : "create_mesh_cluster";
  };
  const bool has_whole_racks = units.size() <= slots_per_rack || units.size() % slots_per_rack == 0;
  if (has_whole_racks && std::ranges::all_of(units, is_usable))
    return {{"pod", command_for(units.size()), units}};

  std::vector<ClusterPlan> plans;
  for (int rack = 1; rack <= rack_of(status.expected); ++rack) {
    const std::vector<api::Unit> run = longest_run(units, rack);
    if (!run.empty()) plans.push_back({fmt::format("rack-{}", rack), command_for(run.size()), run});
  }
  std::ranges::stable_sort(plans, std::greater{}, [](const ClusterPlan& plan) {
    return std::pair{plan.units.front().rnic.reachable, partition_size(plan.units.size())};
  });
  return plans;
}

void set_up_host_vipu(Session& session) {
  const Rack rack(session.site);
  // With no machine ready, show_pod() says why.
  if (session.options.vipu.skip || std::ranges::none_of(rack.status().units, is_usable)) return;
  HostVipu(session, rack).run();
}

}  // namespace gcipu
