// What V-IPU needs once machines have been written or replaced.

#include "common/files/peek.hpp"
#include "ctl/base/system/parallel.hpp"
#include "ctl/ops/tend.hpp"
#include "ctl/vipu/clusters.hpp"
#include "ctl/vipu/partition_file.hpp"
#include "ctl/vipu/partitions.hpp"

namespace gcipu {
namespace {

using namespace std::chrono_literals;

constexpr const char* install_fix = "run `sudo direct-attach-setup install`";

/// A machine leaves the factory, and an upgrade, with a controller of its own running.
void stop_stray_controllers(const Rack& rack, const Gateway& controller, std::vector<int> units) {
  std::erase(units, controller.unit);
  const auto stop = [&](size_t i) {
    const api::Unit* unit = find_by(rack.status().units, &api::Unit::unit, units[i]);
    if (unit == nullptr || !is_up(unit->gateway)) return;
    if (Gateway gateway = find_gateway(rack, *unit); gateway.controller.active)
      gateway.stop_controller();
  };
  rack.clock().in_parallel(units.size(), stop, usual_fan_out);
}

void rebuild_clusters(JobGuard& guard, Gateway& controller, Caution caution) {
  guard.clear({"set V-IPU up anew", numbers_of(guard.site.status().units), caution, Words()});
  // Until the daemon has its machines again, the next run sees that this one did not finish.
  guard.site.daemon->call(api::SetVipuUnits{});
  make_clusters(controller, guard.site.status(), {}, guard.console,
                [&](auto& what, auto& work) { with_progress(guard.console, what, work); });
}

/// Only root may write Poplar's file, so the partition must come back as that file has it.
void restore_own_partition(JobGuard& guard, Gateway& controller, Caution caution, bool is_rebuilt) {
  const Words files = partition_files();
  const std::vector<PartitionRow> rows = controller.partitions();
  const PartitionRow* own = find_by(rows, &PartitionRow::name, own_partition);
  if (files.size() != 1 || exists(no_partition_path) ||
      (own != nullptr ? !own->is_broken() : !is_rebuilt))
    return;
  if (own != nullptr)
    guard.clear({.task = "make the failed partition p anew",
                 .caution = caution,
                 .partitions = Words{own_partition}});
  const Json devices = devices_in(peek(fmt::format("{}/{}", partition_folder, files.front())));
  Partitions partitions{Rack(guard.site)};
  if (own != nullptr) partitions.remove(own_partition);
  with_progress(guard.console, "creating the partition p",
                [&] { partitions.create_own(static_cast<int>(devices.size())); });
  if (devices_in(controller.partition_file(own_partition).finished.out) != devices)
    throw Error("the partition p is back, but Poplar's file no longer fits it", install_fix);
}

/// Returns why the machine is not fit, or nothing.
std::string try_when_up(const Site& site, int unit) {
  api::AgentCheck check;
  const auto is_decided = [&] {
    check = Partitions(Rack(site)).try_machine(unit);
    // An agent may start well after its machine answers.
    return check.is_trial || !check.fault || !check.agent.cluster;
  };
  site.clock->poll_until(2min, is_decided, 3s);
  if (check.fault || check.is_trial) return check.fault.value_or("");
  return fmt::format("its agent is on V-IPU {}, and the controller is on {}",
                     check.agent.version.value_or("?"),
                     site.status().controller_version.value_or("?"));
}

}  // namespace

void mend_vipu(JobGuard& guard, const std::vector<int>& units, Caution caution) {
  const Site& site = guard.site;
  const Rack rack(site);
  if (!rack.status().vipu_units || units.empty()) return;
  guard.console.progress("bringing " + name_units(units) + " back into V-IPU");
  Gateway controller = find_controller(rack);
  stop_stray_controllers(rack, controller, units);
  controller.start_controller();
  const bool is_lost = controller.clusters().empty() ||
                       (rack.status().vipu_units->empty() && controller.partitions().empty());
  if (is_lost) rebuild_clusters(guard, controller, caution);
  restore_own_partition(guard, controller, caution, is_lost);
  if (is_lost || rack.status().vipu_units->empty())
    site.daemon->call(api::SetVipuUnits{clustered_units(site.status(), controller.records())});

  // The daemon takes no trial until it has found each machine's IPUoF service again.
  site.clock->poll_until(1min, [&] {
    return std::ranges::none_of(site.status().units, [&](const api::Unit& unit) {
      return contains(units, unit.unit) && unit.out_of_service &&
             contains(Words{api::not_up_code, warn.ipuof_down.code}, unit.out_of_service->code);
    });
  });
  std::map<std::string, std::vector<int>> unfit;
  for (const int unit : units) {
    if (const std::string why = try_when_up(site, unit); !why.empty()) unfit[why].push_back(unit);
  }
  guard.release();
  tend_pod(site, guard.console);
  if (unfit.empty()) return;
  throw Error(join(transformed(unfit,
                               [](auto& entry) {
                                 return units_are(entry.second, "out of service: " + entry.first);
                               }),
                   "; "),
              "the other machines take jobs meanwhile; `gcctl status` says how to mend these");
}

}  // namespace gcipu
