#include <bit>
#include <set>

#include "common/files.hpp"
#include "common/text.hpp"
#include "ctl/setup/plans.hpp"
#include "ctl/setup/steps.hpp"
#include "ctl/system/interrupt.hpp"
#include "ctl/system/parallel.hpp"
#include "ctl/system/peek.hpp"
#include "ctl/views/views.hpp"
#include "ctl/vipu/controller.hpp"
#include "ctl/vipu/partition_file.hpp"

namespace gcipu {
namespace {

/// This file lists the cluster's machines, because V-IPU cannot tell that one has been replaced.
constexpr const char* machines_path = "/var/lib/gc-ipu-network-setup/cluster-machines";
constexpr const char* backup_folder = "/etc/gc-ipu-network/ipuof.earlier";
constexpr auto partition_limit = std::chrono::minutes(15);

size_t partition_size(size_t machines) { return std::bit_floor(machines * ipus_per_machine); }

bool is_active(const Row& partition) { return lower_case(partition.at("state")) == "active"; }

bool is_broken(const Row& partition) {
  const std::string state = lower_case(partition.at("state"));
  return state.find("err") != std::string::npos || state.find("fail") != std::string::npos;
}

std::string list_machines(const api::Status& status) {
  std::set<std::string> lines;
  for (const api::Unit& unit : status.units) {
    if (is_disabled(unit)) continue;
    lines.insert(fmt::format("{} {} {}", shown(mac_of(unit.gateway)),
                             shown(address_of(unit.gateway)), shown(unit.rnic.address)));
  }
  return join({lines.begin(), lines.end()}, "\n");
}

struct VipuSetup : VipuRecords {
  Session& session;
  const Rack& rack;
  Console& console = session.console;
  std::vector<Gateway> gateways = find_gateways(rack);
  Gateway& master = master_of(gateways, rack);
  size_t size = partition_size(gateways.size());
  std::string machines = list_machines(rack.status());

  void run() {
    stop_other_controllers();
    if (!master.controller.active)
      change("start the V-IPU controller on " + master.name, [&] { master.start_controller(); });
    master.wait_for_controller();
    agents = master.agents();
    clusters = master.clusters();
    partitions = master.partitions();
    if (const std::string reason = reason_to_rebuild(); !reason.empty()) tear_down(reason);
    if (peek(machines_path) != machines) {
      session.make({"note which machines the cluster has", [&](Receipt& receipt) {
                      receipt.write_file(machines_path, machines + "\n", 0644);
                    }});
    }
    if (partitions.empty()) {
      if (clusters.empty()) create_cluster();
      master.test_cluster(console);
      create_partition();
    }
    wait_for_partition();
    store_file();
  }

  void change(const std::string& what, const std::function<void()>& work) {
    session.make({what, [&](Receipt&) { with_progress(console, what, work); }});
  }

  void stop_other_controllers() {
    // A disabled unit that still answers may be the earlier master, with a job on its partition.
    std::vector<Gateway> others = gateways;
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
    change("stop the V-IPU controllers on other machines than the master", [&] {
      in_parallel(others.size(), [&](size_t i) {
        // A partition that was left would hold its IPUs if that controller ever ran again.
        others[i].remove("remove_partition", others[i].partitions(), partition_limit);
        others[i].ask("stop_service", {{"service", others[i].controller.name}});
      });
    });
  }

  Printout fetch_file() {
    return master.ask("get_partition_file", {{"name", partitions.at(0).at("name")}});
  }

  /// Returns an empty string if all that the controller has so far is right.
  std::string reason_to_rebuild() {
    if (agents.empty() && clusters.empty() && partitions.empty()) return {};
    if (session.options.rebuild_vipu) return "a rebuild was asked for";
    if (exists(machines_path) && peek(machines_path) != machines)
      return "the machines or their addresses have changed";
    std::string mismatch = find_mismatch(*this, transformed(gateways, &Gateway::address));
    if (!mismatch.empty() || clusters.empty() || partitions.empty() || !is_active(partitions[0]))
      return mismatch;
    const Printout file = fetch_file();
    if (!parse_json(file.finished.out)) file.reject("this is not JSON");
    const std::string fault = check_partition_file(file.finished.out, rack.status()).fault;
    return fault.empty() ? "" : "the partition " + fault;
  }

  void tear_down(const std::string& reason) {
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

  void create_partition() {
    if (const size_t all = gateways.size() * ipus_per_machine; size < all) {
      console.warn(fmt::format("A partition's size is a power of two, so it has {} of the {} IPUs.",
                               size, all));
    }
    change(fmt::format("create a partition of {} IPUs", size), [&] {
      const Blanks blanks{{"name", "p"}, {"cluster", cluster_name}, {"size", shown(size)}};
      master.ask("create_partition", blanks, partition_limit);
      partitions = master.partitions();
    });
  }

  void wait_for_partition() {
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

  void store_file() {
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
};

}  // namespace

std::string find_mismatch(const VipuRecords& records, const Words& gateways) {
  const auto& [agents, clusters, partitions] = records;
  for (const Row& agent : agents) {
    if (!contains(gateways, agent.at("host"))) return "an agent is not one of the pod's gateways";
  }
  if (clusters.empty()) return {};
  if (agents.size() != gateways.size()) return "the cluster lacks some of the machines";
  if (clusters.size() > 1 || clusters[0].at("name") != cluster_name)
    return "there is another cluster";
  if (partitions.empty()) return {};
  const size_t size = partition_size(gateways.size());
  if (partitions.size() > 1 || partitions[0].at("size") != std::to_string(size))
    return fmt::format("there is not one partition of {} IPUs", size);
  return is_broken(partitions[0]) ? "the partition is in error" : "";
}

void set_up_vipu(Session& session) {
  if (session.options.skip_vipu) return;
  const Credentials credentials = load_credentials(default_credentials_path);
  if (!credentials.shared.gateway) {
    session.lacks_password = true;
    return session.console.warn("V-IPU is left as it is, since there is no gateway password.");
  }
  const Rack rack(default_socket_path, credentials);
  // If the pod is not ready, show_pod() says why.
  if (is_ready(rack.status())) VipuSetup{{}, session, rack}.run();
}

}  // namespace gcipu
