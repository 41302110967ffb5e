#include "ctl/setup/vipu_work.hpp"

#include <set>

#include "common/files.hpp"
#include "common/peek.hpp"
#include "common/text.hpp"
#include "ctl/system/interrupt.hpp"
#include "ctl/system/parallel.hpp"
#include "ctl/views/views.hpp"

namespace gcipu {
namespace {

constexpr const char* backup_folder = "/etc/gc-ipu-network/ipuof.earlier";

}  // namespace

bool is_active(const Row& partition) { return lower_case(partition.at("state")) == "active"; }

bool is_broken(const Row& partition) {
  const std::string state = lower_case(partition.at("state"));
  return state.find("err") != std::string::npos || state.find("fail") != std::string::npos;
}

std::string list_machines(const std::vector<api::Unit>& units) {
  std::set<std::string> lines;
  for (const api::Unit& unit : units) {
    lines.insert(fmt::format("{} {} {}", shown(mac_of(unit.gateway)),
                             shown(address_of(unit.gateway)), shown(unit.rnic.address)));
  }
  return join({lines.begin(), lines.end()}, "\n");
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

void VipuWork::create_partition(const std::string& cluster, size_t size) {
  change(fmt::format("create a partition of {} IPUs", size), [&] {
    master.ask("create_partition", {{"name", "p"}, {"cluster", cluster}, {"size", shown(size)}},
               partition_limit);
    partitions = master.partitions();
  });
}

Printout VipuWork::fetch_file() {
  return master.ask("get_partition_file", {{"name", partitions.at(0).at("name")}});
}

void VipuWork::wait_for_partition() {
  const auto has_settled = [&] {
    return partitions.size() == 1 && (is_active(partitions[0]) || is_broken(partitions[0]));
  };
  if (!has_settled()) {
    with_progress(console, "waiting for the partition to become active", [&] {
      poll_until(partition_limit, [&] {
        partitions = master.partitions();
        return has_settled();
      });
    });
  }
  if (!has_settled() || !is_active(partitions[0]))
    master.ask("list_partitions").reject("the partition has not become active");
}

void VipuWork::store_file(size_t size) {
  const Printout printout = fetch_file();
  const std::string& text = printout.finished.out;
  const PartitionFile file = check_partition_file(text, rack.status());
  if (!file.fault.empty()) printout.reject("Poplar's file " + file.fault);
  if (file.devices != size)
    printout.reject(fmt::format("Poplar's file has {} devices, not {}", file.devices, size));

  const Words present = partition_files();
  const std::string folder = std::string(partition_folder) + "/";
  const bool is_there = present.size() == 1 && peek(folder + present[0]) == trim(text);
  const std::string path = folder + (is_there ? present[0] : "p_ipuof.conf");
  // Poplar wants one file in the folder, so the earlier ones are kept elsewhere.
  const auto replace_files = [&](Receipt& receipt) {
    for (const std::string& name : present) {
      const std::string backup = fmt::format("{}/{}", backup_folder, name);
      receipt.write_file(backup, read_file(folder + name, size_t{4} << 20).value_or(""), 0644);
      console.say(
          fmt::format("The earlier {} is kept as {}.", printable(name), printable(backup, 400)));
      if (folder + name != path) receipt.remove_file(folder + name);
    }
    receipt.write_file(path, text, 0644);
  };
  if (!is_there) session.make({"write " + path, replace_files});
  console.progress(fmt::format("Poplar's file, for {} IPUs, is {}", size, path));
  session.result["partition"] = {{"name", partitions[0]["name"]}, {"size", size}, {"file", path}};
}

}  // namespace gcipu
