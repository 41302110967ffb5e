#include <algorithm>
#include <bit>
#include <set>

#include "common/files.hpp"
#include "common/names.hpp"
#include "common/text.hpp"
#include "ctl/setup/steps.hpp"
#include "ctl/system/interrupt.hpp"
#include "ctl/system/parallel.hpp"
#include "ctl/system/peek.hpp"
#include "ctl/views/views.hpp"
#include "ctl/vipu/controller.hpp"
#include "ctl/vipu/partition_file.hpp"

namespace gcipu {
namespace {

constexpr const char* partition_name = "p";
/// The machines that the cluster was made from. V-IPU cannot tell that one has been replaced.
constexpr const char* lineup_path = "/var/lib/gc-ipu-network-setup/cluster-machines";
constexpr const char* backup_folder = "/etc/gc-ipu-network/ipuof.earlier";
constexpr auto partition_limit = std::chrono::minutes(15);

class VipuSetup {
 public:
  VipuSetup(Session& session, const Rack& rack)
      : session_(session),
        console_(session.console),
        rack_(rack),
        gateways_(find_gateways(rack)),
        master_(master_of(gateways_, rack)),
        size_(std::bit_floor(gateways_.size() * ipus_per_machine)) {}

  void run() {
    have_one_controller();
    if (const std::string reason = reason_to_rebuild(); !reason.empty()) tear_down(reason);
    if (peek(lineup_path) != lineup()) {
      session_.make({"note which machines the cluster has", [&](Receipt& receipt) {
                       receipt.write_file(lineup_path, lineup() + "\n", 0644);
                     }});
    }
    if (partitions_.empty()) {
      build_cluster();
      master_.test_cluster(console_);
      create_partition();
    }
    store_file(wait_for_partition());
  }

 private:
  void change(const std::string& what, const std::function<void()>& work) {
    session_.make({what, [&](Receipt&) { with_progress(console_, what, work); }});
  }

  std::string lineup() const {
    std::set<std::string> lines;
    for (const api::Unit& unit : rack_.status().units) {
      if (is_disabled(unit)) continue;
      lines.insert(fmt::format("{} {} {}", shown(mac_of(unit.gateway)),
                               shown(address_of(unit.gateway)), shown(unit.rnic.address)));
    }
    return join({lines.begin(), lines.end()}, "\n");
  }

  /// One that still answers may be the earlier master, with a job on its partition.
  std::vector<Gateway> disabled_gateways() const {
    std::vector<Gateway> found;
    for (const api::Unit& unit : rack_.status().units) {
      if (!is_disabled(unit) || !is_up(unit.gateway)) continue;
      found.emplace_back(rack_.part_of(unit, api::Role::gateway)).find_services();
    }
    return found;
  }

  void have_one_controller() {
    std::vector<Gateway*> others;
    Words disruptions;
    std::vector<Gateway> disabled = disabled_gateways();
    for (auto* group : {&gateways_, &disabled}) {
      for (Gateway& gateway : *group) {
        if (&gateway != &master_ && gateway.controller.active) others.push_back(&gateway);
      }
    }
    for (Gateway* other : others) {
      Gateway& gateway = *other;
      if (!gateway.partitions().empty())
        disruptions.push_back("the partition on " + gateway.remote.name + " is given up");
    }
    session_.require_consent(disruptions);
    if (!others.empty()) {
      change("stop the V-IPU controllers on other machines than the master", [&] {
        in_parallel(others.size(), [&](size_t i) {
          Gateway& other = *others[i];
          // Or it would still hold the IPUs, should it ever run again.
          for (const Row& row : other.partitions())
            other.remove("remove_partition", row.at("name"), partition_limit);
          other.remote.ask("stop_service", {{"service", other.controller.name}});
        });
      });
    }
    if (!master_.controller.active) {
      change("start the V-IPU controller on " + master_.remote.name, [&] {
        master_.remote.ask("start_service", {{"service", master_.controller.name}});
      });
    }
    master_.wait_for_controller();
    agents_ = master_.agents();
    clusters_ = master_.clusters();
    partitions_ = master_.partitions();
  }

  static bool is_active(const Row& partition) {
    return lower_case(partition.at("state")) == "active";
  }

  Printout fetch_file(const Row& partition) {
    return master_.remote.ask("get_partition_file", {{"name", partition.at("name")}});
  }

  /// Empty if what is there is right, as far as it goes.
  std::string reason_to_rebuild() {
    if (agents_.empty() && clusters_.empty() && partitions_.empty()) return {};
    if (session_.options.rebuild_vipu) return "a rebuild was asked for";
    if (exists(lineup_path) && peek(lineup_path) != lineup())
      return "the machines or their addresses have changed";
    for (const Row& agent : agents_) {
      const auto is_it = [&](const Gateway& g) { return g.remote.address == agent.at("host"); };
      if (std::ranges::none_of(gateways_, is_it))
        return "an agent is not one of the pod's gateways";
    }
    if (clusters_.empty()) return {};
    if (agents_.size() != gateways_.size()) return "the cluster lacks some of the machines";
    if (clusters_.size() > 1 || clusters_[0].at("name") != cluster_name)
      return "there is another cluster";
    if (partitions_.empty()) return {};
    if (partitions_.size() > 1 || partitions_[0].at("size") != std::to_string(size_)) {
      return fmt::format("there is not one partition of {} IPUs", size_);
    }
    if (!is_active(partitions_[0]))
      return is_broken(partitions_[0]) ? "the partition is in error" : "";
    const Printout file = fetch_file(partitions_[0]);
    if (!parse_json(file.finished.out)) file.reject("this is not JSON");
    const std::string fault = check_partition_file(file.finished.out, rack_.status()).fault;
    return fault.empty() ? "" : "the partition " + fault;
  }

  static bool is_broken(const Row& partition) {
    const std::string state = lower_case(partition.at("state"));
    return state.find("err") != std::string::npos || state.find("fail") != std::string::npos;
  }

  void tear_down(const std::string& reason) {
    console_.say(fmt::format("V-IPU must be set up anew: {}.", reason));
    Words disruptions;
    for (const Row& row : partitions_)
      disruptions.push_back(fmt::format("the partition {} is removed", printable(row.at("name"))));
    session_.require_consent(disruptions);
    change("remove the partitions, clusters and agents", [&] {
      for (const auto& [key, rows] : {std::pair{"remove_partition", &partitions_},
                                      {"remove_cluster", &clusters_},
                                      {"remove_agent", &agents_}}) {
        for (const Row& row : *rows) master_.remove(key, row.at("name"), partition_limit);
        rows->clear();
      }
    });
  }

  void build_cluster() {
    if (!clusters_.empty()) return;
    change("restart the V-IPU agents", [&] {
      in_parallel(gateways_.size(), [&](size_t i) {
        gateways_[i].remote.ask("restart_service", {{"service", gateways_[i].agent.name}});
      });
    });
    change(fmt::format("create {} and the cluster {}", counted(gateways_.size(), "agent"),
                       cluster_name),
           [&] {
             Words names;
             for (const Gateway& gateway : gateways_)
               names.push_back(master_.ensure_agent(gateway.remote.address));
             master_.remote.ask("create_cluster",
                                {{"name", cluster_name}, {"agents", join(names, ",")}},
                                partition_limit);
           });
  }

  void create_partition() {
    if (const size_t all = gateways_.size() * ipus_per_machine; size_ < all) {
      console_.say(fmt::format("A partition's size is a power of two, so it has {} of the {} IPUs.",
                               size_, all),
                   Tone::caution);
    }
    change(fmt::format("create a partition of {} IPUs", size_), [&] {
      master_.remote.ask(
          "create_partition",
          {{"name", partition_name}, {"cluster", cluster_name}, {"size", std::to_string(size_)}},
          partition_limit);
      partitions_ = master_.partitions();
    });
  }

  Row wait_for_partition() {
    const auto has_settled = [&] {
      return partitions_.size() == 1 && (is_active(partitions_[0]) || is_broken(partitions_[0]));
    };
    if (!has_settled()) {
      with_progress(console_, "waiting for the partition to become active", [&] {
        poll_until(partition_limit, [&] {
          partitions_ = master_.partitions();
          return has_settled();
        });
      });
    }
    if (!has_settled() || !is_active(partitions_[0]))
      master_.remote.ask("list_partitions").reject("the partition has not become active");
    return partitions_[0];
  }

  void store_file(const Row& partition) {
    const Printout printout = fetch_file(partition);
    const std::string& text = printout.finished.out;
    const PartitionFile file = check_partition_file(text, rack_.status());
    if (!file.fault.empty()) printout.reject("Poplar's file " + file.fault);
    if (file.devices != size_)
      printout.reject(fmt::format("Poplar's file has {} devices, not {}", file.devices, size_));

    const Words present = partition_files();
    const bool is_there = present.size() == 1 &&
                          peek(fmt::format("{}/{}", partition_folder, present[0])) == trim(text);
    const std::string path =
        fmt::format("{}/{}", partition_folder, is_there ? present[0] : "p_ipuof.conf");
    if (!is_there)
      session_.make(
          {"write " + path, [&](Receipt& receipt) { replace_files(receipt, path, text); }});
    console_.progress(fmt::format("Poplar's file, for {} IPUs, is {}", size_, path));
    session_.result["partition"] = {
        {"name", partition.at("name")}, {"size", size_}, {"file", path}};
  }

  /// Poplar wants one file in the folder, so the earlier ones are kept elsewhere.
  void replace_files(Receipt& receipt, const std::string& path, const std::string& text) {
    for (const std::string& name : partition_files()) {
      const std::string old = fmt::format("{}/{}", partition_folder, name);
      const std::string backup = fmt::format("{}/{}", backup_folder, name);
      receipt.write_file(backup, read_file(old, size_t{4} << 20).value_or(""), 0644);
      console_.say(
          fmt::format("The earlier {} is kept as {}.", printable(name), printable(backup, 400)));
      if (old != path) receipt.remove_file(old);
    }
    receipt.write_file(path, text, 0644);
  }

  Session& session_;
  Console& console_;
  const Rack& rack_;
  std::vector<Gateway> gateways_;
  Gateway& master_;
  size_t size_;
  std::vector<Row> agents_;
  std::vector<Row> clusters_;
  std::vector<Row> partitions_;
};

}  // namespace

void set_up_vipu(Session& session) {
  if (session.options.skip_vipu) return;
  const Credentials credentials = load_credentials(default_credentials_path);
  if (!credentials.shared.gateway) {
    session.lacks_password = true;
    return session.console.say("V-IPU is left as it is, since there is no gateway password.",
                               Tone::caution);
  }
  const Rack rack(default_socket_path, credentials);
  // The last step says what is wrong.
  if (is_ready(rack.status())) VipuSetup(session, rack).run();
}

}  // namespace gcipu
