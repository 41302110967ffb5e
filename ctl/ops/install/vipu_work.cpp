#include "ctl/ops/install/vipu_work.hpp"

#include "common/files/files.hpp"
#include "common/files/peek.hpp"
#include "common/text/text.hpp"
#include "ctl/base/system/interrupt.hpp"
#include "ctl/base/system/parallel.hpp"
#include "ctl/base/views/views.hpp"
#include "ctl/ops/install/steps.hpp"
#include "ctl/ops/tend.hpp"

namespace gcipu {

bool have_machines_changed(const api::Status& status) {
  const auto is_left_out = [&](const api::Unit& unit) {
    return is_sound(unit) && !api::is_vipu_member(status, unit.unit);
  };
  // An install that was cut short has not told the daemon its machines.
  return has_warning(status, warn.vipu_outdated) ||
         (exists(own_cluster_path) && status.vipu_units &&
          std::ranges::any_of(status.units, is_left_out));
}

Words disabled_gateways(const api::Status& status) {
  return transformed(filtered(status.units, is_disabled),
                     [](const api::Unit& unit) { return shown(address_of(unit.gateway)); });
}

void return_to_service(Session& session) try {
  session.guard.release();
  if (!session.options.vipu.skip && !session.lacks_password)
    tend_pod(session.site, session.console);
} catch (const Error& error) {
  check_interrupt();
  session.console.report("the timer will try the machines later", error);
}

void VipuWork::note_partitions(const Blanks& makers) {
  Partitions listing(rack);
  listing.lock();
  listing.list(makers);
}

void VipuWork::clear(const std::string& task, const Words& doomed, const std::string& why) {
  const Words effects = transformed(doomed, [&](const std::string& name) {
    return fmt::format("the partition {} is removed{}", printable(name), why);
  });
  session.clear(
      {.task = task, .caution = Caution::unless_idle, .partitions = doomed, .effects = effects});
  // Others could make and remove partitions until the units were held.
  note_partitions();
  const Words known = names_of(std::exchange(partitions, master.partitions()));
  for (const PartitionRow& partition : partitions) {
    if (!contains(known, partition.name))
      throw Error(fmt::format("the partition {} has just been made", printable(partition.name)),
                  "run this again");
  }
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
  Words doomed;
  Words effects;
  for (Gateway& other : others) {
    const Words names = names_of(other.partitions());
    append(doomed, names);
    if (!names.empty()) effects.push_back("the partition on " + other.name + " is given up");
  }
  if (!doomed.empty())
    session.clear({.task = "stop those controllers", .partitions = doomed, .effects = effects});
  change(master.is_this_host() ? "stop the V-IPU controllers on the machines"
                               : "stop the V-IPU controllers on other machines than the master",
         [&] { in_parallel(others.size(), [&](size_t i) { others[i].stop_controller(); }); });
}

void VipuWork::read_records() {
  if (!master.controller.active)
    change("start the V-IPU controller on " + master.name, [&] { master.start_controller(); });
  master.start_controller();
  static_cast<VipuRecords&>(*this) = master.records();
}

void VipuWork::tear_down(const std::string& reason) {
  console.say(fmt::format("V-IPU must be set up anew: {}.", reason));
  clear("set V-IPU up anew", names_of(partitions));
  change("remove the partitions, clusters and agents", [&] {
    master.remove("remove_partition", names_of(std::exchange(partitions, {})));
    master.give_all_back();
    master.drop_allocations(master.allocations().value_or(Words()));
    master.remove("remove_cluster", names_of(std::exchange(clusters, {})));
    master.remove("remove_agent", names_of(std::exchange(agents, {})));
  });
  rack.daemon().call(api::SetVipuUnits{});
  if (exists(no_partition_path))
    session.make({"note that the cluster is untested",
                  [](Receipt& receipt) { receipt.write_file(no_partition_path, "", 0644); }});
}

void VipuWork::tell_daemon() {
  rack.daemon().call(api::SetVipuUnits{clustered_units(rack.status(), master.records())});
}

void VipuWork::build_clusters() {
  clear("test the cluster", {});
  if (clusters.empty() && !master.is_this_host()) {
    std::vector<Gateway> gateways = find_gateways(rack);
    change("restart the V-IPU agents", [&] {
      in_parallel(gateways.size(), [&](size_t i) {
        gateways[i].ask("restart_service", {{"service", gateways[i].agent.name}});
      });
    });
  }
  make_clusters(master, rack.status(), load_settings(default_settings_path).scheme, console,
                [&](auto& what, auto& work) { change(what, work); });
}

void VipuWork::claim_cluster() {
  if (exists(own_cluster_path)) return;
  session.make({"note that the cluster is ours",
                [](Receipt& receipt) { receipt.write_file(own_cluster_path, "", 0644); }});
}

}  // namespace gcipu
