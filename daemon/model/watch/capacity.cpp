#include "daemon/model/watch/capacity.hpp"

#include "common/api/room.hpp"
#include "common/api/warning_table.hpp"

namespace gcipu {
namespace {

/// Says how each machine that no job can reach has been lost. A silent gateway proves nothing,
/// since jobs need only the RDMA network. Nor does a dark link that this host alone depends on.
std::map<int, std::string> lost_machines(const Report& report) {
  const api::Status& status = report.status;
  std::map<int, std::string> lost;
  if (status.units.empty()) return lost;
  const bool can_tell =
      status.fabric == api::FabricKind::direct || status.links.back().state == api::LinkState::up;
  for (const api::Unit& unit : report.units_in_focus()) {
    if (report.awaits_part_of(unit)) continue;
    if (unit.state == api::UnitState::off) {
      lost[unit.unit] = "was powered off";
    } else if (can_tell && unit.rnic.reachable && unit.rnic.down_since) {
      lost[unit.unit] = "stopped answering at " + *unit.rnic.down_since;
    }
  }
  for (const Warning& warning : report.warnings) {
    if (warning.row == &warn.ipuof_down)
      lost.emplace(*warning.subject.unit, "lost its IPUoF service");
  }
  return lost;
}

api::Capacity capacity_of(const Report& report) {
  const api::Status& status = report.status;
  if (status.fabric == api::FabricKind::none) {
    const auto works = [](const api::Card& card) {
      return card.state <= api::CardState::narrow_link;
    };
    return {static_cast<int>(status.cards.size()),
            static_cast<int>(std::ranges::count_if(status.cards, works))};
  }
  const auto total = static_cast<int>(status.units.size() * ipus_per_machine);
  api::Capacity capacity{total, total};
  for (const api::Unit& unit : report.units_in_focus()) {
    if (unit.out_of_service) capacity.usable -= static_cast<int>(ipus_per_machine);
  }
  if (!status.partitions_listed) return capacity;
  const Room room(status.units, status.partitions);
  return {capacity.total, capacity.usable, room.free(), room.largest()};
}

/// Why no new job could run, apart from what a warning says.
std::vector<std::string> why_no_job_runs(const Report& report) {
  const api::Status& status = report.status;
  const auto is_disabled = [](const api::Unit& unit) {
    return unit.state == api::UnitState::disabled;
  };
  if (!status.units.empty() && std::ranges::all_of(status.units, is_disabled))
    return {"every unit is disabled"};
  if (status.units.empty() && status.state == api::PodState::waiting)
    return {"the PCIe IPUs have not been looked at yet"};
  if (status.capacity.usable == 0) return {"no IPU is usable"};
  std::vector<std::string> reasons;
  std::vector<int> lacking;
  for (const int number : report.own_partition_units) {
    const api::Unit* unit = report.unit_of({.unit = number});
    if (unit == nullptr || unit->out_of_service) lacking.push_back(number);
  }
  if (!lacking.empty())
    reasons.push_back(fmt::format("the partition {} needs {}", own_partition, name_units(lacking)));
  const api::Unit* master = report.master();
  if (master != nullptr && (status.vipu_units || status.partitions_listed) &&
      !is_up(master->gateway))
    reasons.push_back(fmt::format("the V-IPU controller is away with unit {}", master->unit));
  return reasons;
}

/// The reasons that stop every job come first, and then those that cost a machine.
api::CheckPod::Reply check_pod(const Report& report) {
  const api::Status& status = report.status;
  std::vector<std::string> fatal;
  std::vector<std::string> costly;
  std::vector<std::string> lesser;
  std::map<std::pair<bool, api::UnitState>, std::vector<int>> unready;
  std::map<std::string, std::vector<int>> ready_but_out;
  for (const api::Unit& unit : report.units_in_focus()) {
    if (unit.state == api::UnitState::ready) {
      if (unit.out_of_service && unit.out_of_service->code != warn.recovering.code)
        ready_but_out[unit.out_of_service->reason].push_back(unit.unit);
    } else if (unit.state != api::UnitState::disabled) {
      unready[{unit.out_of_service.has_value(), unit.state}].push_back(unit.unit);
    }
  }
  for (const auto& [key, units] : unready)
    (key.first ? costly : lesser).push_back(units_are(units, name_of(key.second)));
  for (const Warning& warning : report.warnings) {
    const bool is_costly = ready_but_out.erase(warning.message) > 0;
    (warning.row->traits.harm == Harm::stops_pod ? fatal
     : is_costly                                 ? costly
                                                 : lesser)
        .push_back(warning.message);
  }
  for (const auto& [reason, units] : ready_but_out)
    costly.push_back(units_are(units, "out of service: " + reason));
  append(fatal, why_no_job_runs(report));

  api::CheckPod::Reply check{api::CheckLevel::critical, fatal, readiness(status)};
  append(check.reasons, costly);
  append(check.reasons, lesser);
  if (fatal.empty())
    check.level = check.reasons.empty() ? api::CheckLevel::ok : api::CheckLevel::warning;
  const api::Capacity& capacity = status.capacity;
  if (capacity.usable < capacity.total && !status.units.empty())
    check.summary += fmt::format(", {} of {} IPUs usable", capacity.usable, capacity.total);
  return check;
}

}  // namespace

void show_partitions(State& state, Report& report) {
  const std::map<int, std::string> lost = lost_machines(report);
  for (api::Partition& partition : state.partitions) {
    if (is_withholding(partition)) continue;
    // Each new job uses the installer's partition afresh.
    if (partition.broken && !is_installers(partition)) continue;
    const int* unit = find_where(partition.units, [&](int one) { return lost.contains(one); });
    std::optional<std::string> broken;
    if (unit != nullptr) broken = fmt::format("unit {} {}", *unit, lost.at(*unit));
    if (std::exchange(partition.broken, broken) != broken) ++state.partitions_revision;
  }
  if (std::exchange(report.partitions_revision, state.partitions_revision) !=
      state.partitions_revision)
    report.status.partitions =
        filtered(state.partitions, std::not_fn(is_withholding<api::Partition>));
}

void assess_capacity(Report& report) {
  api::Status& status = report.status;
  status.capacity = capacity_of(report);
  report.check = check_pod(report);
  if (status.state != api::PodState::ready) return;
  const auto is_held = [](const api::Unit& unit) {
    return unit.out_of_service && unit.out_of_service->code == api::held_code;
  };
  const auto is_faulty = [&](const api::Unit& unit) {
    return unit.out_of_service && unit.state != api::UnitState::disabled && !is_held(unit);
  };
  const auto stops_pod = [](const Warning& one) { return one.row->traits.harm == Harm::stops_pod; };
  if (report.check.level == api::CheckLevel::critical) status.state = api::PodState::degraded;
  if (std::ranges::any_of(report.units_in_focus(), is_faulty)) {
    status.state = api::PodState::degraded;
  } else if (std::ranges::any_of(report.units_in_focus(), is_held) &&
             std::ranges::none_of(report.warnings, stops_pod)) {
    status.state = api::PodState::maintenance;
  }
}

}  // namespace gcipu
