// The one partition that the installer makes, or its absence under a scheduler.

#include "common/files/files.hpp"
#include "common/files/peek.hpp"
#include "ctl/base/system/timekeeper.hpp"
#include "ctl/base/views/views.hpp"
#include "ctl/ops/install/vipu_work.hpp"

namespace gcipu {
namespace {

constexpr const char* earlier_files_folder = "/etc/gc-ipu-network/ipuof.earlier";

}  // namespace

void write_client_settings(Session& session, const std::string& controller) {
  // Graphcore's guide allows no spaces here.
  const std::string wanted = fmt::format("api-host=\"{}\"", controller);
  Words lines = lines_of(peek(client_settings_path));
  if (contains(lines, wanted)) return;
  std::erase_if(lines, [](const std::string& line) { return trim(line).starts_with("api-host"); });
  lines.push_back(wanted);
  session.write_file(client_settings_path, join(lines, "\n") + "\n");
}

const PartitionRow* VipuWork::find_own_partition() const {
  const auto* noted = find_by(rack.status().partitions, &api::Partition::name, own_partition);
  if (noted != nullptr && !is_installers(*noted)) return nullptr;
  return find_by(partitions, &PartitionRow::name, own_partition);
}

bool VipuWork::has_others_partitions() const {
  return partitions.size() > (find_own_partition() != nullptr ? 1 : 0);
}

bool leaves_pod_free(const VipuFlags& flags) {
  return flags.no_partition || (exists(no_partition_path) && !flags.partition);
}

void VipuWork::remove_own_partition(const std::string& why) {
  if (find_own_partition() == nullptr) return;
  clear("remove the partition p", {own_partition}, ", " + why);
  change("remove the partition p", [&] { master.remove("remove_partition", {own_partition}); });
  partitions = master.partitions();
}

void VipuWork::set_files_aside(Receipt& receipt, const std::string& kept_path) {
  for (const std::string& name : partition_files()) {
    const std::string path = fmt::format("{}/{}", partition_folder, name);
    const std::string copy = fmt::format("{}/{}", earlier_files_folder, name);
    receipt.write_file(copy, read_file(path, size_t{4} << 20).value_or(""), 0644);
    console.say(
        fmt::format("The earlier {} is kept as {}.", printable(name), printable(copy, 400)));
    if (path != kept_path) receipt.remove_file(path);
  }
}

void VipuWork::leave_pod_free() {
  if (peek(no_partition_path).empty()) {
    session.make({"leave the pod free for a scheduler", [](Receipt& receipt) {
                    receipt.write_file(no_partition_path, "`install --partition` undoes this.\n",
                                       0644);
                  }});
  }
  write_client_settings(session, controller_host(rack.status()));
  console.say(
      "The install makes no partition. Jobs get theirs from a scheduler, or from `rack_tool "
      "partition create`.");
}

void VipuWork::leave_as_it_is() {
  const auto listed = [](const auto& rows) {
    return rows.empty() ? "none" : printable(join(names_of(rows)), 2000);
  };
  console.say(
      fmt::format("V-IPU is set up already, and is left as it is. Clusters: {}. Partitions: {}.",
                  listed(clusters), listed(partitions)));
  if (leaves_pod_free(session.options.vipu)) leave_pod_free();
  note_partitions();
}

void VipuWork::create_own_partition(int size) {
  const std::vector<api::Unit>& units = rack.status().units;
  const Words made = names_of(master.clusters());
  change(fmt::format("create a partition of {} IPUs", size), [&] {
    if (made.size() == 1 && std::ranges::none_of(by_soundness(units), [](auto& unit) {
          return unit.out_of_service.has_value();
        })) {
      master.ask("create_partition",
                 {{"name", own_partition}, {"cluster", made.front()}, {"size", shown(size)}},
                 partition_limit);
    } else {
      size = Partitions(rack).create_own(size).size;
    }
    // This also ends any note that a partition of that name was someone else's.
    note_partitions({{own_partition, installers_name}});
  });
  const size_t all = filtered(units, is_sound).size() * ipus_per_machine;
  if (std::cmp_less(size, all))
    console.warn(
        fmt::format("A partition has a power of two of IPUs, on neighbouring machines, so this one "
                    "has {} of the {} IPUs. "
                    "With --no-partition, jobs can share them all.",
                    size, all));
}

void VipuWork::provide_partition(int size) {
  if (leaves_pod_free(session.options.vipu)) {
    if (partitions.empty() && (clusters.empty() || peek(no_partition_path).empty()))
      build_clusters();
    // Once the pod has been freed, a partition of that name is someone else's.
    if (peek(no_partition_path).empty()) {
      remove_own_partition("to leave the pod free");
      if (!partition_files().empty())
        session.make(
            {"set Poplar's file aside", [&](Receipt& receipt) { set_files_aside(receipt, ""); }});
    }
    leave_pod_free();
    note_partitions();
    return;
  }
  const PartitionRow* own = find_own_partition();
  if (own != nullptr && own->is_broken()) {
    remove_own_partition("since it is in error");
  } else if (own != nullptr && own->size != size && !has_others_partitions()) {
    remove_own_partition(fmt::format("since it does not have {} IPUs", size));
  }
  if (find_own_partition() == nullptr && !partitions.empty()) {
    leave_as_it_is();
    return console.say("Give --no-partition to keep the pod free for whoever makes those.");
  }
  if (exists(no_partition_path))
    session.make({"stop leaving the pod free",
                  [](Receipt& receipt) { receipt.remove_file(no_partition_path); }});
  if (partitions.empty()) {
    build_clusters();
    create_own_partition(size);
  }
  if (const PartitionRow* there = find_own_partition(); there == nullptr || !there->is_active())
    console.progress("waiting for the partition to become active");
  store_file(static_cast<size_t>(master.wait_until_active(own_partition).size));
  note_partitions({{own_partition, installers_name}});
}

void VipuWork::store_file(size_t size) {
  const Printout printout = master.partition_file(own_partition);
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
    set_files_aside(receipt, path);
    receipt.write_file(path, text, 0644);
  };
  if (!is_there) session.make({"write " + path, replace_files});
  console.progress(fmt::format("Poplar's file, for {} IPUs, is {}", size, path));
  session.result["partition"] = {{"name", own_partition}, {"size", size}, {"file", path}};
}

}  // namespace gcipu
