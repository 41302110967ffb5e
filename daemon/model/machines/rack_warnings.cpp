#include "common/api/warning_table.hpp"
#include "daemon/model/machines/slots.hpp"

namespace gcipu {
namespace {

/// When every machine of a rack falls silent at once, the cause is the rack's and not theirs.
void check_rack(int rack, const std::vector<api::Unit>& units, const Report& report,
                Warnings& warnings) {
  if (units.size() < 2) return;
  const auto all = [&](auto is_so) { return std::ranges::all_of(units, is_so); };
  const auto add = [&](const auto& row, const api::Part& example, const LinkStatus& link) {
    warnings.push_back(row({.number = rack}, rack, *example.down_since)
                           .on_link(link.plan.name)
                           .for_units(transformed(units, &api::Unit::unit)));
  };
  if (all([](auto& u) { return is_down(u.bmc) && is_down(u.gateway); })) {
    add(all([](auto& u) { return is_down(u.rnic); }) ? warn.rack_dark : warn.rack_cut_off,
        *units.front().bmc, report.links.front());
  } else if (all([](auto& u) { return u.rnic.mac && u.rnic.reachable && is_down(u.rnic); }) &&
             !all([](auto& u) { return is_down(u.gateway); })) {
    add(warn.rack_without_rdma, units.front().rnic, report.links.back());
  }
}

/// A shared network holds other BMCs too, so a spare part is a fault only while a slot lacks one.
void check_spare_parts(const Report& report, Warnings& warnings) {
  const api::Status& status = report.status;
  const auto spare = filtered(status.unassigned, [&](const api::Unassigned& device) {
    return device.role && device.state == PartState::up &&
           std::ranges::any_of(status.units, [&](const api::Unit& unit) {
             return unit.state != api::UnitState::disabled &&
                    !(device.role == Role::bmc ? unit.bmc : unit.gateway);
           });
  });
  if (spare.empty()) return;
  const auto* bmc = find_by(spare, &api::Unassigned::role, Role::bmc);
  const api::Unassigned& example = bmc != nullptr ? *bmc : spare.front();
  warnings.push_back(warn.without_slots({}, counted(spare.size(), "part"),
                                        spare.size() == 1 ? "has" : "have", example.mac,
                                        name_of(*example.role)));
}

void check_unheard_racks(const State& state, Warnings& warnings) {
  std::set<int> racks;
  for (const Unit& unit : state.units) {
    if (unit.rack_is_unheard && !unit.disabled) racks.insert(rack_of(unit.number));
  }
  for (const int rack : racks) warnings.push_back(warn.rack_unheard({.number = rack}, rack));
}

void check_admission(const State& state, Warnings& warnings) {
  std::vector<int> numbers;
  for (const Unit& unit : state.units) {
    const auto is_stranger = [&](const std::optional<Part>& part) {
      const Device* device = device_of(part, state.devices);
      return device != nullptr && device->is_up() && !device->trust.admitted;
    };
    if (!unit.disabled && (is_stranger(unit.bmc) || is_stranger(unit.gateway)))
      numbers.push_back(unit.number);
  }
  if (!numbers.empty()) warnings.push_back(warn.not_admitted({}, as_ranges(numbers)));
}

}  // namespace

Warnings rack_warnings(const State& state, const Settings& settings, const Report& report) {
  Warnings warnings;
  std::map<int, std::vector<api::Unit>> racks;
  for (const api::Unit& unit : report.status.units) {
    if (unit.state != api::UnitState::disabled) racks[unit.rack].push_back(unit);
  }
  for (const LinkStatus& link : report.links) {
    if (link.state != LinkState::up)
      warnings.push_back(warn.no_switch_carrier({link.plan.name}, link.shown_name()));
  }
  for (const auto& [rack, units] : racks) check_rack(rack, units, report, warnings);
  // Giving out slots and passwords is the manager's work.
  if (settings.is_observer()) return warnings;
  if (report.links.back().state == LinkState::up) check_unheard_racks(state, warnings);
  check_spare_parts(report, warnings);
  check_admission(state, warnings);
  return warnings;
}

}  // namespace gcipu
