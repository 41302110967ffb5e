#include "common/api/warning_table.hpp"
#include "daemon/model/machines/slots.hpp"

namespace gcipu {
namespace {

/// When every machine of a rack falls silent at once, the cause is the rack's and not theirs.
void check_rack(int rack, Report& report) {
  const std::vector<api::Unit>& pod = report.status.units;
  std::vector<std::reference_wrapper<const api::Unit>> units(
      std::ranges::lower_bound(pod, rack, {}, &api::Unit::rack),
      std::ranges::upper_bound(pod, rack, {}, &api::Unit::rack));
  std::erase_if(units, [](const api::Unit& u) { return u.state == api::UnitState::disabled; });
  if (units.size() < 2) return;
  const auto all = [&](auto is_so) { return std::ranges::all_of(units, is_so); };
  const auto add = [&](const auto& row, const api::Part& example, const LinkStatus& link) {
    report.warnings.push_back(row({.number = rack}, rack, *example.down_since)
                                  .on_link(link.plan.name)
                                  .for_units(transformed(units, &api::Unit::unit)));
  };
  if (all([](const api::Unit& u) { return is_down(u.bmc) && is_down(u.gateway); })) {
    add(all([](const api::Unit& u) { return is_down(u.rnic); }) ? warn.rack_dark
                                                                : warn.rack_cut_off,
        *units.front().get().bmc, report.links.front());
  } else if (all([](const api::Unit& u) {
               return u.rnic.mac && u.rnic.reachable && is_down(u.rnic);
             }) &&
             !all([](const api::Unit& u) { return is_down(u.gateway); })) {
    add(warn.rack_without_rdma, units.front().get().rnic, report.links.back());
  }
}

/// A shared network holds other BMCs too, so a spare part is a fault only while a slot lacks one.
void check_spare_parts(Report& report) {
  const auto units = report.units_in_focus();
  const auto spare = filtered(report.status.unassigned, [&](const api::Unassigned& device) {
    return device.role && device.state == PartState::up &&
           std::ranges::any_of(units, [&](const api::Unit& unit) {
             return unit.state != api::UnitState::disabled &&
                    !(device.role == Role::bmc ? unit.bmc : unit.gateway);
           });
  });
  if (spare.empty()) return;
  const auto* bmc = find_by(spare, &api::Unassigned::role, Role::bmc);
  const api::Unassigned& example = bmc != nullptr ? *bmc : spare.front();
  report.warnings.push_back(warn.without_slots({}, counted(spare.size(), "part"),
                                               spare.size() == 1 ? "has" : "have", example.mac,
                                               name_of(*example.role)));
}

void check_unheard_racks(const State& state, Report& report) {
  std::set<int> racks;
  for (const Unit& unit : report.focus.of(state.units)) {
    if (!unit.rack_is_unheard || unit.disabled) continue;
    racks.insert(rack_of(unit.number));
    report.troubled.insert(unit.number);
  }
  for (const int rack : racks) report.warnings.push_back(warn.rack_unheard({.number = rack}, rack));
}

void check_admission(const State& state, Report& report) {
  std::vector<int> numbers;
  for (const Unit& unit : report.focus.of(state.units)) {
    const auto is_stranger = [&](const std::optional<Part>& part) {
      const Device* device = device_of(part, state.devices);
      return device != nullptr && device->is_up() && !device->trust.admitted;
    };
    if (!unit.disabled && (is_stranger(unit.bmc) || is_stranger(unit.gateway)))
      numbers.push_back(unit.number);
  }
  report.troubled.insert(numbers.begin(), numbers.end());
  if (!numbers.empty()) report.warnings.push_back(warn.not_admitted({}, as_ranges(numbers)));
}

}  // namespace

void add_rack_warnings(const State& state, const Settings& settings, Report& report) {
  for (const LinkStatus& link : report.links) {
    if (link.state != LinkState::up)
      report.warnings.push_back(warn.no_switch_carrier({link.plan.name}, link.shown_name()));
  }
  std::set<int> racks;
  for (const api::Unit& unit : report.units_in_focus()) racks.insert(unit.rack);
  for (const int rack : racks) check_rack(rack, report);
  // Giving out slots and passwords is the manager's work.
  if (settings.is_observer()) return;
  if (report.links.back().state == LinkState::up) check_unheard_racks(state, report);
  check_spare_parts(report);
  check_admission(state, report);
}

}  // namespace gcipu
