#include "ctl/vipu/partitions.hpp"

#include <sys/file.h>

#include <set>

#include "common/base/containers.hpp"
#include "common/files/peek.hpp"
#include "common/settings/settings.hpp"
#include "ctl/base/system/interrupt.hpp"
#include "ctl/base/system/timekeeper.hpp"
#include "ctl/base/views/views.hpp"
#include "ctl/vipu/partition_file.hpp"

namespace gcipu {

bool Partitions::try_lock() {
  if (lock_) return true;
  Fd file = rack_.daemon().open_lock(partitions_lock_suffix, "change partitions");
  if (flock(file.get(), LOCK_EX | LOCK_NB) < 0) return false;
  lock_ = std::move(file);
  // Whoever had the lock has told the daemon of its partitions since we last asked.
  rack_ = rack_.refreshed();
  return true;
}

void Partitions::lock() {
  if (!rack_.clock().poll_until(2 * partition_limit, [this] { return try_lock(); }))
    throw Error("another tool has been changing partitions for half an hour", "try again later");
}

void Partitions::find_units(ListedPartition& partition, int gcds, std::chrono::seconds limit) {
  std::map<int, std::set<std::string>> ipus;
  for (int gcd = 0; gcd < std::clamp(gcds, 1, max_units); ++gcd) {
    // A partition may go at any moment, and then its units are simply not known.
    const Blanks blanks{{"name", partition.name}, {"gcd", shown(gcd)}};
    const Json devices =
        devices_in(controller_.attempt("get_partition_file", blanks, limit).finished.out);
    for (const Json& device : devices) {
      for (const api::Unit& unit : rack_.status().units) {
        if (device[0] == shown(unit.rnic.address)) ipus[unit.unit].insert(to_text(device[1]));
      }
    }
  }
  for (const auto& [unit, ids] : ipus) {
    partition.ipus[unit] = ids.size();
    partition.units.push_back(unit);
  }
}

std::vector<ListedPartition> Partitions::list(const Blanks& makers, std::chrono::seconds limit) {
  // A list that was taken while another tool was at work must not replace that tool's.
  const bool may_record =
      access((rack_.daemon().socket + partitions_lock_suffix).c_str(), R_OK) == 0 && try_lock();
  const std::vector<PartitionRow> rows = controller_.partitions(limit);
  std::vector<ListedPartition> partitions = transformed(rows, [&](const PartitionRow& row) {
    ListedPartition one{{printable(row.name, 100),
                         std::clamp<int>(row.size, 0, max_units * ipus_per_machine),
                         printable(lower_case(row.state), 25), printable(row.cluster, 100)}};
    const auto* known = find_by(rack_.status().partitions, &api::Partition::name, one.name);
    if (known != nullptr && known->size == one.size) one.made_by = known->made_by;
    if (makers.contains(one.name)) one.made_by = makers.at(one.name);
    return one;
  });
  // A gateway's sshd turns connections away once ten are logging in.
  constexpr int fan_out = 6;
  rack_.clock().in_parallel(
      rows.size(),
      [&](size_t i) {
        if (rows[i].is_active()) find_units(partitions[i], rows[i].gcds.value_or(1), limit);
      },
      fan_out);
  std::ranges::sort(partitions, natural_less, &ListedPartition::name);
  if (may_record) record(partitions);
  return partitions;
}

void Partitions::record(const std::vector<ListedPartition>& partitions) try {
  rack_.daemon().call(api::RecordPartitions{{partitions.begin(), partitions.end()}});
  rack_ = rack_.refreshed();
} catch (const Error&) {
  // The controller has the truth, so a daemon that cannot take note of it stops no job.
  return;
}

PodUse Partitions::survey() {
  const auto partitions = list();
  const auto members = units_with_agents(rack_.status(), controller_.agents());
  const Words names =
      transformed(controller_.clusters(), [](auto& row) { return printable(row.name, 100); });
  return {find_clusters(names, members), partitions};
}

ListedPartition Partitions::create(const std::string& name, int size, const std::string& maker) {
  lock();
  require_unlocked(rack_.status());
  PodUse use = survey();
  if (find_by(use.partitions, &ListedPartition::name, name) != nullptr)
    throw Error("there is a partition named " + name + " already", "choose another name");
  const std::string cluster = choose_cluster(use, size);
  const Printout printout = controller_.attempt(
      "create_partition", {{"name", name}, {"cluster", cluster}, {"size", shown(size)}},
      partition_limit);
  if (!printout.finished.succeeded()) {
    if (use.partitions.empty()) printout.reject("the controller made no partition");
    // It has rules of its own for where a partition may lie, and other hosts ask it too.
    const std::string said = join(words_in(printout.finished.out + printout.finished.err), " ");
    throw NoRoom(fmt::format("the controller has no partition of {} IPUs to give: {}", size,
                             printable(said, 200)),
                 "ask for a smaller size, or wait for another partition to go");
  }
  use.partitions.push_back({{name, size, "pending", cluster, {}, maker}});
  record(use.partitions);
  try {
    controller_.wait_until_active(name);
    use.partitions = list({{name, maker}});
    const ListedPartition* made = find_by(use.partitions, &ListedPartition::name, name);
    const std::string flaw = made != nullptr ? find_flaw(use, *made) : "it has gone again";
    if (!flaw.empty())
      throw NoRoom("the controller's partition is of no use: " + flaw, "try again");
    return *made;
  } catch (const Error&) {
    ignore_interrupts();
    remove(name);
    throw;
  }
}

void Partitions::remove(const std::string& name) {
  lock();
  try {
    controller_.remove("remove_partition", {name});
  } catch (const Error&) {
    // Another host may have been quicker.
    const auto left = list();
    if (find_by(left, &ListedPartition::name, name) != nullptr) throw;
    return;
  }
  list();
}

void Partitions::reset(const std::string& name) {
  lock();
  controller_.ask("reset_partition", {{"name", name}}, partition_limit);
  controller_.wait_until_active(name);
  list();
}

std::string controller_host(const api::Status& status) {
  if (status.role == api::HostRole::observer) {
    for (const std::string& line : lines_of(peek(client_settings_path))) {
      const Words quoted = split(trim(line), '"');
      if (quoted.size() == 3 && quoted[0].starts_with("api-host")) return printable(quoted[1], 253);
    }
    throw Error(
        "this host only observes, and does not know where the V-IPU controller is",
        "run `sudo direct-attach-setup install --controller ADDRESS` with the manager's address");
  }
  if (is_switched(status)) return status.links.at(0).address.address.str();
  const api::Unit* master = find_by(status.units, &api::Unit::master, true);
  if (master != nullptr && address_of(master->gateway)) return shown(address_of(master->gateway));
  throw Error("no gateway is known to run the V-IPU controller", "see `gcctl status`");
}

std::string partition_variables(const api::Status& status, const std::string& name) {
  return fmt::format(
      "export IPUOF_VIPU_API_HOST={}\nexport IPUOF_VIPU_API_PORT={}\n"
      "export IPUOF_VIPU_API_PARTITION_ID={}\n",
      shell_word(controller_host(status)), controller_port, shell_word(name));
}

}  // namespace gcipu
