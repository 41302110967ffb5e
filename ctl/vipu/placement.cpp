// How a partition comes to be on the machines that we choose.

#include "ctl/base/system/interrupt.hpp"
#include "ctl/base/views/views.hpp"
#include "ctl/vipu/clusters.hpp"
#include "ctl/vipu/partitions.hpp"

namespace gcipu {
namespace {

/// After this many places, the controller's own rules for where a partition may lie decide.
constexpr size_t places_to_try = 3;

}  // namespace

std::string allocation_name(const std::vector<int>& units) {
  return fmt::format("{}{}_{}", reserved_prefix, units.front(), units.back());
}

std::vector<api::Unit> by_soundness(std::vector<api::Unit> units) {
  const bool reaches_any = std::ranges::any_of(
      units, [](const api::Unit& unit) { return is_sound(unit) && unit.rnic.reachable; });
  for (api::Unit& unit : units) {
    unit.agent.reset();
    unit.out_of_service.reset();
    if (!is_sound(unit) || (reaches_any && !unit.rnic.reachable)) unit.out_of_service.emplace();
  }
  return units;
}

int own_partition_size(const api::Status& status) {
  const int largest = Room(by_soundness(status.units), {}).largest();
  // One partition file serves one Poplar process, which can use at most a rack.
  return is_switched(status) ? std::min<int>(largest, slots_per_rack * ipus_per_machine) : largest;
}

std::optional<std::string> Partitions::allocate(const std::vector<int>& units) {
  if (!allocations_) return std::nullopt;
  const std::string name = allocation_name(units);
  if (contains(*allocations_, name)) return name;
  Words agents;
  for (const int number : units) {
    const Agent* agent =
        agent_of(*find_by(status().units, &api::Unit::unit, number), records_->agents);
    if (agent == nullptr) return std::nullopt;
    agents.push_back(agent->name);
  }
  drop_idle_allocations();
  if (!controller_.attempt("create_allocation", {{"name", name}, {"agents", join(agents, ",")}})
           .finished.succeeded())
    return std::nullopt;
  return allocations_->emplace_back(name);
}

Words Partitions::idle_allocations() const {
  // A controller might remove an allocation's partitions with it, so none must be left to doubt.
  if (!allocations_ || std::ranges::any_of(*all_, [](auto& one) { return one.units.empty(); }))
    return {};
  const std::map<int, int> taken = ipus_taken(*all_);
  return filtered(*allocations_, [&](const std::string& name) {
    const Words words = split(name, '_');
    if (!name.starts_with(reserved_prefix) || words.size() != 3) return false;
    return std::ranges::none_of(taken, [&](const auto& entry) {
      return entry.first >= parse_integer(words[1]) && entry.first <= parse_integer(words[2]);
    });
  });
}

void Partitions::drop_idle_allocations() {
  if (idle_allocations().empty()) return;
  // Another host may have made a partition since we last looked.
  read(*all_);
  const Words idle = idle_allocations();
  controller_.drop_allocations(idle);
  std::erase_if(*allocations_, [&](const std::string& name) { return contains(idle, name); });
}

Partitions::Outcome Partitions::make(const api::Partition& wanted, const Spot& spot,
                                     std::chrono::seconds limit) {
  Blanks blanks{{"name", wanted.name}, {"size", shown(wanted.size)}, {"cluster", spot.cluster}};
  if (!spot.units.empty()) {
    const auto allocation = allocate(spot.units);
    if (!allocation) return {.trouble = "it makes no allocation of " + name_units(spot.units)};
    blanks["allocation"] = *allocation;
  }
  const Finished answer =
      controller_
          .attempt(spot.units.empty() ? "create_partition" : "create_partition_in_allocation",
                   blanks, limit)
          .finished;
  if (answer.succeeded()) {
    all_->push_back(
        {wanted.name, wanted.size, "pending", spot.cluster, spot.units, wanted.made_by});
    if (!is_withholding(wanted)) record();
    controller_.wait_until_settled(wanted.name, limit);
  }
  // A command that has failed may yet have left a partition.
  read(*all_);
  const api::Partition* made = find_by(*all_, &api::Partition::name, wanted.name);
  if (made == nullptr)
    return {.trouble = answer.succeeded()
                           ? "the partition has gone again"
                           : printable(join(words_in(answer.out + answer.err), " "), 200)};
  if (made->state == "active") return {*made};
  return {*made, "the partition has not become active, and is " + made->state};
}

/// Leaves no partition that a job could not use, and looks for the machine that is to blame.
Partitions::Outcome Partitions::make_for_job(const api::Partition& wanted, const Spot& spot) try {
  Outcome outcome = make(wanted, spot, partition_limit);
  const auto flaw = outcome.is_active() ? find_flaw(use(), *outcome.made) : std::nullopt;
  if (outcome.is_active() && !flaw) return outcome;
  if (outcome.made) discard({wanted.name});
  if (flaw) {
    outcome.trouble = flaw->text;
    if (!flaw->unit || !withhold(*flaw->unit, /*is_working=*/true).empty()) outcome.made.reset();
  } else if (outcome.made && !outcome.made->units.empty() &&
             status().role == api::HostRole::manager) {
    for (const int unit : outcome.made->units) try_machine(unit);
    give_back();
  } else if (outcome.made || !spot.units.empty()) {
    check_agents_of(spot.units.empty() ? numbers_of(status().units) : spot.units);
  }
  return outcome;
} catch (const Error&) {
  ignore_interrupts();
  read(*all_);
  if (find_by(*all_, &api::Partition::name, wanted.name) != nullptr) discard({wanted.name});
  record();
  throw;
}

/// Each time that the controller chooses badly, one more machine is kept from it.
Partitions::Outcome Partitions::leave_to_controller(const api::Partition& wanted,
                                                    const std::string& cluster) {
  Outcome outcome;
  int failures = 0;
  for (size_t round = 0; round <= status().units.size() && failures < 2; ++round) {
    for (const api::Unit& unit : use().units) {
      const auto& out = unit.out_of_service;
      if (out && (!out->passed_over || failures > 0)) withhold(unit.unit);
    }
    outcome = make_for_job(wanted, {cluster});
    if (outcome.is_active() || !outcome.made) break;
    if (outcome.made->state != "active") ++failures;
  }
  return outcome;
}

Partitions::Outcome Partitions::place(const api::Partition& wanted,
                                      const std::vector<int>& spared) {
  Outcome outcome;
  std::set<std::vector<int>> tried;
  while (allocations_ && tried.size() < places_to_try) {
    const std::vector<Spot> spots =
        choose_spots(without_units(use(), spared), wanted.size, places_to_try);
    const Spot* spot =
        find_where(spots, [&](const Spot& one) { return !tried.contains(one.units); });
    if (spot == nullptr) break;
    tried.insert(spot->units);
    if (outcome = make_for_job(wanted, *spot); outcome.is_active()) return outcome;
  }
  const PodUse pod = use();
  Words clusters = pod.clusters;
  const std::string best = choose_spots(pod, wanted.size).front().cluster;
  std::iter_swap(clusters.begin(), std::ranges::find(clusters, best));
  for (const std::string& cluster : clusters) {
    if (outcome = leave_to_controller(wanted, cluster); outcome.is_active()) break;
  }
  return outcome;
}

api::Partition Partitions::create(const std::string& name, int size, const std::string& maker,
                                  const std::vector<int>& spared) {
  lock();
  if (status().capacity.usable == 0) require_unlocked(status());
  prepare();
  if (find_by(*all_, &api::Partition::name, name) != nullptr)
    throw Error("there is a partition named " + name + " already", "choose another name");
  choose_spots(use(), size);
  give_back();
  const Outcome outcome = place({.name = name, .size = size, .made_by = maker}, spared);
  give_back();
  drop_idle_allocations();
  record();
  if (outcome.is_active()) return *outcome.made;

  const std::string message =
      fmt::format("the controller has no partition of {} to give: {}",
                  counted(static_cast<size_t>(size), "IPU"), outcome.trouble);
  // With nothing in its way, it is the controller or the command that is at fault.
  if (outcome.made || (all_->empty() && status().capacity.usable == status().capacity.total))
    throw Error(message, fmt::format("see the controller's log; if the command is wrong for it, "
                                     "set \"create_partition\" in {}",
                                     site_profile_path));
  // It has rules of its own for where a partition may lie, and other hosts ask it too.
  throw NoRoom(message, "ask for a smaller size, or wait for another partition to go");
}

api::Partition Partitions::create_own(int size) try {
  is_for_installer_ = true;
  return create(own_partition, size, installers_name);
} catch (const NoRoom&) {
  if (std::cmp_less_equal(size, ipus_per_machine)) throw;
  return create_own(size / 2);
}

}  // namespace gcipu
