#include "ctl/ops/install/vipu_work.hpp"

#include <set>

#include "common/files/files.hpp"
#include "common/files/peek.hpp"
#include "common/text/text.hpp"
#include "ctl/base/system/interrupt.hpp"
#include "ctl/base/system/parallel.hpp"
#include "ctl/base/views/views.hpp"

namespace gcipu {

std::string list_machines(const std::vector<api::Unit>& units) {
  std::set<std::string> lines;
  for (const api::Unit& unit : units) {
    lines.insert(fmt::format("{} {} {}", shown(mac_of(unit.gateway)),
                             shown(address_of(unit.gateway)), shown(unit.rnic.address)));
  }
  return join({lines.begin(), lines.end()}, "\n");
}

bool have_machines_changed(const api::Status& status) {
  if (!exists(machines_path)) return has_warning(status, "vipu-outdated");
  return peek(machines_path) != list_machines(filtered(status.units, std::not_fn(is_disabled)));
}

void VipuWork::change(const std::string& what, const std::function<void()>& work) {
  session.make({what, [&](Receipt&) { with_progress(console, what, work); }});
}

void VipuWork::stop_other_controllers(std::vector<Gateway> others) {
  // A disabled unit that still answers may be the earlier master, with a job on its partition.
  append(others, find_gateways(rack, /*disabled=*/true));
  std::erase_if(others, [&](const Gateway& other) {
    return other.unit == master.unit || !other.controller.active;
  });
  if (others.empty()) return;
  Words disruptions;
  for (Gateway& other : others) {
    if (!other.partitions().empty())
      disruptions.push_back("the partition on " + other.name + " is given up");
  }
  session.require_consent(disruptions);
  change(master.is_this_host() ? "stop the V-IPU controllers on the machines"
                               : "stop the V-IPU controllers on other machines than the master",
         [&] {
           in_parallel(others.size(), [&](size_t i) {
             // A partition that was left would hold its IPUs if that controller ever ran again.
             others[i].remove("remove_partition", others[i].partitions(), partition_limit);
             others[i].ask("stop_service", {{"service", others[i].controller.name}});
           });
         });
}

void VipuWork::read_records() {
  if (!master.controller.active)
    change("start the V-IPU controller on " + master.name, [&] { master.start_controller(); });
  master.wait_for_controller();
  agents = master.agents();
  clusters = master.clusters();
  partitions = master.partitions();
}

void VipuWork::tear_down(const std::string& reason) {
  console.say(fmt::format("V-IPU must be set up anew: {}.", reason));
  Words disruptions;
  for (const Row& row : partitions)
    disruptions.push_back(fmt::format("the partition {} is removed", printable(row.at("name"))));
  session.require_consent(disruptions);
  change("remove the partitions, clusters and agents", [&] {
    master.remove("remove_partition", std::exchange(partitions, {}), partition_limit);
    master.remove("remove_cluster", std::exchange(clusters, {}), partition_limit);
    master.remove("remove_agent", std::exchange(agents, {}), partition_limit);
  });
  tell_daemon({});
  if (exists(no_partition_path))
    session.make({"note that the cluster is untested",
                  [](Receipt& receipt) { receipt.write_file(no_partition_path, "", 0644); }});
}

void VipuWork::tell_daemon(const std::vector<api::Unit>& units) const {
  rack.daemon()->call(api::SetVipuUnits{transformed(units, &api::Unit::unit)});
}

void VipuWork::note_machines(const std::string& machines) {
  if (peek(machines_path) == machines) return;
  session.make({"note which machines the cluster has", [&](Receipt& receipt) {
                  receipt.write_file(machines_path, machines + "\n", 0644);
                }});
}

}  // namespace gcipu
