#include "ctl/vipu/partitions.hpp"

#include <sys/file.h>

#include <set>

#include "common/base/containers.hpp"
#include "common/files/peek.hpp"
#include "common/settings/settings.hpp"
#include "ctl/base/system/interrupt.hpp"
#include "ctl/base/system/timekeeper.hpp"
#include "ctl/base/views/views.hpp"
#include "ctl/vipu/clusters.hpp"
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

void Partitions::find_units(api::Partition& partition, int gcds, std::chrono::seconds limit) {
  std::map<int, std::set<std::string>> ipus;
  for (int gcd = 0; gcd < std::clamp(gcds, 1, max_units); ++gcd) {
    // A partition may go at any moment, and then its units are simply not known.
    const Blanks blanks{{"name", partition.name}, {"gcd", shown(gcd)}};
    const Json devices =
        devices_in(controller_.attempt("get_partition_file", blanks, limit).finished.out);
    for (const Json& device : devices) {
      const auto address = Ipv4::parse(device[0].is_string() ? device[0].get<std::string>() : "");
      for (const api::Unit& unit : status().units) {
        if (unit.rnic.is_at(address)) ipus[unit.unit].insert(to_text(device[1]));
      }
    }
  }
  if (ipus.empty()) return;
  const auto mask_of = [](const auto& entry) {
    int mask = 0;
    for (const std::string& id : entry.second) mask |= 1 << (parse_integer(id).value_or(0) & 3);
    return mask;
  };
  partition.ipu_masks = transformed(ipus, mask_of);
  partition.units = transformed(ipus, [](auto& entry) { return entry.first; });
  partition.ipus =
      transformed(ipus, [](auto& entry) { return static_cast<int>(entry.second.size()); });
}

void Partitions::read(const std::vector<api::Partition>& known, const Blanks& makers,
                      std::chrono::seconds limit) {
  const std::vector<PartitionRow> rows = controller_.all_partitions(limit);
  std::vector<api::Partition> partitions;
  std::vector<size_t> unknown;
  for (const PartitionRow& row : rows) {
    api::Partition one{printable(row.name, 100),
                       std::clamp<int>(row.size, 0, max_units * ipus_per_machine),
                       printable(lower_case(row.state), 25), printable(row.cluster, 100)};
    const auto is_it = [&](auto& other) {
      return other.name == one.name && other.size == one.size;
    };
    const api::Partition* same = find_where(known, is_it);
    // A partition that has failed, or has lost a machine, may no longer say where it is.
    if (const auto* noted = same != nullptr ? same : find_where(status().partitions, is_it))
      one = {one.name,       one.size,    one.state, one.cluster,     noted->units,
             noted->made_by, noted->ipus, {},        noted->ipu_masks};
    if (makers.contains(one.name)) one.made_by = makers.at(one.name);
    const bool is_known = same != nullptr && same->ipus && same->state == one.state;
    if (!is_known && (row.is_active() || row.is_broken())) unknown.push_back(partitions.size());
    partitions.push_back(std::move(one));
  }
  // A gateway's sshd turns connections away once ten are logging in.
  constexpr int fan_out = 6;
  rack_.clock().in_parallel(
      unknown.size(),
      [&](size_t i) {
        find_units(partitions[unknown[i]], rows[unknown[i]].gcds.value_or(1), limit);
      },
      fan_out);
  for (api::Partition& one : partitions) {
    if (const int unit = unit_named_by(one.name); unit > 0 && one.units.empty()) {
      one.units = {unit};
      one.ipus = {std::min<int>(one.size, ipus_per_machine)};
    }
  }
  std::ranges::sort(partitions, natural_less, &api::Partition::name);
  all_ = std::move(partitions);
}

void Partitions::record() try {
  rack_.daemon().call(api::RecordPartitions{all_.value()});
  rack_ = rack_.refreshed();
} catch (const Error&) {
  // The controller has the truth, so a daemon that cannot take note of it stops no job.
  return;
}

std::vector<api::Partition> Partitions::without_withholdings() const {
  auto partitions = filtered(all_.value(), std::not_fn(is_withholding<api::Partition>));
  for (api::Partition& one : partitions) {
    if (const auto* noted = find_by(status().partitions, &api::Partition::name, one.name))
      one.broken = noted->broken;
  }
  return partitions;
}

std::vector<api::Partition> Partitions::list(const Blanks& makers, std::chrono::seconds limit) {
  // A list that was taken while another tool was at work must not replace that tool's.
  const bool may_record =
      access((rack_.daemon().socket + partitions_lock_suffix).c_str(), R_OK) == 0 && try_lock();
  read({}, makers, limit);
  if (may_record) record();
  return without_withholdings();
}

void Partitions::read_clusters() {
  if (records_) return;
  records_ = {controller_.agents(), controller_.clusters()};
  allocations_ = controller_.allocations();
}

void Partitions::prepare() {
  lock();
  // The timer has asked where each partition is within the last half minute.
  if (!all_) read(status().partitions);
  read_clusters();
}

PodUse Partitions::use() const {
  PodUse use{transformed(records_->clusters, [](auto& row) { return printable(row.name, 100); }),
             is_for_installer_ ? by_soundness(status().units) : status().units,
             without_withholdings()};
  // The manager's own word is fresher, and it gives back what has returned to service.
  const auto withheld = ipus_taken(filtered(*all_, is_withholding<api::Partition>));
  const bool is_observer = status().role == api::HostRole::observer;
  for (api::Unit& unit : use.units) {
    if (!unit.agent) unit.agent.emplace();
    unit.agent->cluster = cluster_of(unit, *records_);
    if (!unit.agent->cluster && !unit.out_of_service) unit.out_of_service = {warn.not_in_vipu.code};
    if (is_observer && withheld.contains(unit.unit)) unit.out_of_service = {api::withheld_code};
    if (unit.out_of_service && unit.out_of_service->code == api::withheld_code &&
        !withheld.contains(unit.unit))
      unit.out_of_service.reset();
  }
  return use;
}

PodUse Partitions::survey() {
  list();
  read_clusters();
  return use();
}

void Partitions::discard(const Words& names) {
  controller_.remove("remove_partition", names);
  std::erase_if(*all_, [&](const api::Partition& one) { return contains(names, one.name); });
}

void Partitions::remove(const std::string& name) {
  prepare();
  try {
    discard({name});
  } catch (const Error&) {
    // Another host may have been quicker.
    read(*all_);
    if (find_by(*all_, &api::Partition::name, name) != nullptr) throw;
  }
  drop_idle_allocations();
  record();
  try {
    // Its IPUs may be on a machine that has gone out of service meanwhile.
    withhold_unfit();
  } catch (const Error&) {
    // The partition is gone, and the timer tries the rest again.
    check_interrupt();
  }
}

void Partitions::reset(const std::string& name) {
  lock();
  list();
  controller_.ask("reset_partition", {{"name", name}}, partition_limit);
  if (api::Partition* partition = find_by(*all_, &api::Partition::name, name))
    partition->state = "pending";
  record();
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
