#include "ctl/vipu/partitions.hpp"

#include <sys/file.h>

#include <set>

#include "common/base/containers.hpp"
#include "common/files/peek.hpp"
#include "common/settings/settings.hpp"
#include "ctl/base/system/interrupt.hpp"
#include "ctl/base/system/parallel.hpp"
#include "ctl/base/views/views.hpp"
#include "ctl/vipu/partition_file.hpp"

namespace gcipu {
namespace {

constexpr auto partition_poll = std::chrono::milliseconds(300);

int count_in(const Row& row, const char* heading) {
  return static_cast<int>(std::clamp<int64_t>(
      parse_integer(value_or_empty(row, heading)).value_or(0), 0, max_units * ipus_per_machine));
}

/// Unlike find_controller(), this needs no other machine to answer.
Gateway reach_controller(const Rack& rack) {
  const api::Status& status = rack.status();
  if (is_switched(status)) return Gateway(Remote::this_host());
  const api::Unit* master = find_by(status.units, &api::Unit::master, true);
  if (master == nullptr)
    throw Error("this host has no pod with a V-IPU controller", "see `gcctl status`");
  return Gateway(rack.part_of(*master, api::Role::gateway));
}

std::vector<api::Partition> as_records(const std::vector<ListedPartition>& partitions) {
  return {partitions.begin(), partitions.end()};
}

}  // namespace

bool is_active(const Row& partition) { return lower_case(partition.at("state")) == "active"; }

bool is_broken(const Row& partition) {
  const std::string state = lower_case(partition.at("state"));
  return state.find("err") != std::string::npos || state.find("fail") != std::string::npos;
}

Fd open_lock(const std::string& socket, const char* suffix) {
  const std::string path = (socket.empty() ? default_socket() : socket) + suffix;
  return Fd(open(path.c_str(), O_RDONLY | O_CLOEXEC));
}

Partitions::Partitions(const Rack& rack) : rack_(rack), controller_(reach_controller(rack)) {}

bool Partitions::try_lock() {
  if (lock_) return true;
  Fd file = open_lock(rack_.socket(), partitions_lock_suffix);
  if (!file || flock(file.get(), LOCK_EX | LOCK_NB) < 0) return false;
  lock_ = std::move(file);
  // Whoever had the lock has told the daemon of its partitions since we last asked.
  rack_ = rack_.refreshed();
  return true;
}

void require_may_change_partitions(const std::string& socket) {
  if (open_lock(socket, partitions_lock_suffix)) return;
  if (errno == ENOENT) throw Error("the daemon has made no lock for partitions", restart_fix);
  throw Error(ErrorKind::not_permitted,
              fmt::format("only root and the group {} may change partitions", admin_group),
              "run it with sudo");
}

void Partitions::lock() {
  require_may_change_partitions(rack_.socket());
  if (!poll_until(2 * partition_limit, [this] { return try_lock(); }))
    throw Error("another tool has been changing partitions for half an hour", "try again later");
}

void Partitions::find_units(ListedPartition& partition, int gcds, std::chrono::seconds limit) {
  std::map<int, std::set<std::string>> ipus;
  for (int gcd = 0; gcd < std::max(gcds, 1); ++gcd) {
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
  const bool may_record = try_lock();
  const std::vector<Row> rows = controller_.partitions(limit);
  std::vector<ListedPartition> partitions = transformed(rows, [&](const Row& row) {
    ListedPartition one{{printable(row.at("name"), 100), count_in(row, "size"),
                         printable(lower_case(row.at("state")), 25),
                         printable(row.at("cluster"), 100)}};
    const auto* known = find_by(rack_.status().partitions, &api::Partition::name, one.name);
    if (known != nullptr && known->size == one.size) one.made_by = known->made_by;
    if (makers.contains(one.name)) one.made_by = makers.at(one.name);
    return one;
  });
  // A gateway's sshd turns connections away once ten are logging in.
  constexpr int fan_out = 6;
  in_parallel(
      rows.size(),
      [&](size_t i) {
        if (is_active(rows[i])) find_units(partitions[i], count_in(rows[i], "gcds"), limit);
      },
      fan_out);
  std::ranges::sort(partitions, natural_less, &ListedPartition::name);
  if (may_record) record(partitions);
  return partitions;
}

void Partitions::record(const std::vector<ListedPartition>& partitions) try {
  rack_.daemon()->call(api::RecordPartitions{as_records(partitions)});
  rack_ = rack_.refreshed();
} catch (const Error&) {
  // The controller has the truth, so a daemon that cannot take note of it stops no job.
  return;
}

PodUse Partitions::survey() {
  const auto partitions = list();
  const Words hosts =
      transformed(controller_.agents(), [](auto& agent) { return agent.at("host"); });
  const Words names =
      transformed(controller_.clusters(), [](auto& row) { return printable(row.at("name"), 100); });
  return {find_clusters(names, units_with_agents(rack_.status(), hosts)), partitions};
}

void Partitions::wait_until_active(const std::string& name) {
  std::optional<Row> row;
  const auto has_settled = [&] {
    const std::vector<Row> rows = controller_.partitions();
    const Row* found = find_where(rows, [&](const Row& one) { return one.at("name") == name; });
    row = found != nullptr ? std::optional(*found) : std::nullopt;
    return !row || is_active(*row) || is_broken(*row);
  };
  if (!poll_until(partition_limit, has_settled, partition_poll) || !row || !is_active(*row))
    controller_.ask("list_partitions").reject("the partition has not become active");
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
    wait_until_active(name);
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
    controller_.remove("remove_partition", {Row{{"name", name}}}, partition_limit);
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
  wait_until_active(name);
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

void name_partitions_at_risk(Console& console, const std::string& socket,
                             const std::vector<api::Unit>& units, bool asks_controller) {
  const api::Status status = client_for(socket)->call(api::GetStatus{});
  if (!status.partitions_listed && partition_files().empty()) return;
  std::optional<std::vector<api::Partition>> fresh;
  try {
    // A gateway that hangs may be the very reason for the work, so it gets little time.
    if (asks_controller)
      fresh = as_records(Partitions(Rack::as_caller(socket)).list({}, std::chrono::seconds(10)));
  } catch (const Error& error) {
    console.warn("The partitions cannot be listed now: " + lines_of(error.what()).front() + ".");
  }
  if (!fresh && !status.partitions_listed) return;
  const auto at_risk = partitions_on(fresh.value_or(status.partitions), units);
  const std::string age = fresh ? "" : ", by the list of " + shown(status.partitions_listed);
  if (!at_risk.empty()) {
    console.warn(fmt::format("This breaks {}{}:", counted(at_risk.size(), "partition"), age));
    console.show(partitions_view(at_risk));
  } else if (asks_controller) {
    console.say(fmt::format("No partition uses {}{}.",
                            name_units(transformed(units, &api::Unit::unit)), age));
  }
}

}  // namespace gcipu
