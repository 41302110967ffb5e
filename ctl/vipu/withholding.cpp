// How a machine that is out of service is kept from every client of the controller.

#include "common/settings/settings.hpp"
#include "ctl/base/system/interrupt.hpp"
#include "ctl/vipu/clusters.hpp"
#include "ctl/vipu/partitions.hpp"

namespace gcipu {
namespace {

/// A dead machine may keep a partition pending for ever, and jobs wait for the lock meanwhile.
constexpr auto withholding_limit = std::chrono::minutes(2);

}  // namespace

int unit_named_by(const std::string& withholding) {
  const Words words = split(withholding, '_');
  if (!withholding.starts_with(reserved_prefix) || words.size() != 4 || words[1] != "unit")
    return 0;
  const int64_t unit = parse_integer(words[2]).value_or(0);
  return unit >= 1 && unit <= max_units ? static_cast<int>(unit) : 0;
}

std::string Partitions::next_withholding_name(int unit) const {
  for (int number = 1;; ++number) {
    std::string name = fmt::format("{}unit_{}_{}", reserved_prefix, unit, number);
    if (find_by(*all_, &api::Partition::name, name) == nullptr) return name;
  }
}

int Partitions::ipus_left_on(int unit, const Words& ignored) const {
  const auto counts = [&](const api::Partition& one) {
    return contains(one.units, unit) && !contains(ignored, one.name);
  };
  return static_cast<int>(ipus_per_machine) -
         value_or_empty(ipus_taken(filtered(*all_, counts)), unit);
}

std::string Partitions::withhold(int unit, bool is_working) {
  const api::Unit machine = *find_by(status().units, &api::Unit::unit, unit);
  const auto cluster = cluster_of(machine, *records_);
  if (!cluster || status().role == api::HostRole::observer) return "it is not ours to withhold";
  std::string trouble;
  // A failed withholding is taken to be where its name says, but a working machine fails none.
  const auto is_stray = [&](const api::Partition& one) {
    return !contains(one.units, unit) || (is_working && one.state != "active");
  };
  Words strays = names_of(filtered(*all_, [&](const api::Partition& one) {
    return is_working && unit_named_by(one.name) == unit && is_stray(one);
  }));
  const auto fill = [&](int size, const Spot& spot) {
    while (ipus_left_on(unit, strays) > 0) {
      const std::string name = next_withholding_name(unit);
      const Outcome outcome = make({name, size}, spot, withholding_limit);
      if (!outcome.made || !is_stray(*outcome.made)) {
        if (trouble.empty() || outcome.made) trouble = outcome.trouble;
      } else {
        strays.push_back(name);
      }
      if (!outcome.made) return false;
    }
    return true;
  };
  constexpr int whole = ipus_per_machine;
  const bool is_aimed =
      allocations_ && fill(ipus_left_on(unit, strays) == whole ? whole : 1, {*cluster, {unit}});
  // A controller that has allocations, and yet gives us none of a dead machine, gives it to nobody.
  const bool is_shunned =
      allocations_ && contains(*allocations_, allocation_name({unit})) && !is_up(machine.gateway);
  // Without an allocation we cannot aim, so we take what we are given until it is this machine.
  // The name of a cluster that another has made does not say which machines it has.
  for (const std::string& name : names_of(records_->clusters)) {
    if (!is_aimed && !is_shunned && cluster_has(name, machine) && !fill(whole, {name}))
      fill(1, {name});
  }
  discard(strays);
  if (ipus_left_on(unit, strays) > 0) {
    rack_.daemon().call(api::RecordPassedOver{unit});
    rack_ = rack_.refreshed();
  }
  return trouble;
}

void Partitions::give_back() {
  prepare();
  if (status().role == api::HostRole::observer) return;
  const std::vector<api::Unit> units = use().units;
  const auto has_served = [&](const api::Partition& partition) {
    const api::Unit* unit = find_by(units, &api::Unit::unit, unit_named_by(partition.name));
    return is_withholding(partition) &&
           (unit == nullptr || !unit->out_of_service || !contains(partition.units, unit->unit));
  };
  discard(names_of(filtered(*all_, has_served)));
}

void Partitions::withhold_unfit() {
  prepare();
  if (status().role == api::HostRole::observer || is_pod_paused(status())) return;
  const std::vector<api::Partition> before = *all_;
  give_back();
  std::vector<api::Unit> units = use().units;
  // A stray partition could fail on a dead machine, and be taken for another's, so those go first.
  std::ranges::stable_sort(units, {}, [](const api::Unit& unit) { return is_up(unit.gateway); });
  for (const api::Unit& unit : units) {
    const auto& out = unit.out_of_service;
    if (!out || out->passed_over || out->code == api::not_up_code) continue;
    try {
      withhold(unit.unit);
    } catch (const Error&) {
      // A controller that hangs on this machine must not be asked for it every time.
      check_interrupt();
      rack_.daemon().call(api::RecordPassedOver{unit.unit});
      throw;
    }
  }
  drop_idle_allocations();
  if (*all_ != before) record();
}

bool is_pod_paused(const api::Status& status) {
  const auto is_held = [](const api::Unit& unit) {
    return unit.out_of_service && unit.out_of_service->code == api::held_code;
  };
  const auto is_dark = [](const api::Link& link) { return link.state != api::LinkState::up; };
  return (status.capacity.usable == 0 &&
          (status.maintenance || std::ranges::any_of(status.units, is_held))) ||
         (is_switched(status) && std::ranges::any_of(status.links, is_dark));
}

}  // namespace gcipu
