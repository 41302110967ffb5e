#include "common/api/warning_table.hpp"
#include "daemon/model/machines/slots.hpp"

namespace gcipu {
namespace {

/// When every machine of a rack falls silent at once, the cause is the rack's and not theirs.
void check_rack(int rack, const std::vector<api::Unit>& units, RackFaults& faults) {
  if (units.size() < 2) return;
  const auto all = [&](auto is_so) { return std::ranges::all_of(units, is_so); };
  const bool has_no_management = all([](auto& u) { return is_down(u.bmc) && is_down(u.gateway); });
  const bool has_no_rdma =
      all([](auto& u) { return u.rnic.mac && u.rnic.reachable && is_down(u.rnic); });
  const std::vector<int> numbers = transformed(units, &api::Unit::unit);
  if (has_no_management) {
    const bool has_power = !all([](auto& u) { return is_down(u.rnic); });
    faults.warnings.push_back(warn.rack_silent(
        {.number = rack}, rack, "BMC or gateway", *units.front().bmc->down_since,
        has_power ? "its management switch" : "its power, and its management switch"));
    faults.without_management.insert(numbers.begin(), numbers.end());
    if (!has_power) faults.without_rdma.insert(numbers.begin(), numbers.end());
  } else if (has_no_rdma && !faults.without_rdma.contains(numbers.front()) &&
             !all([](auto& u) { return is_down(u.gateway); })) {
    faults.warnings.push_back(warn.rack_silent({.number = rack}, rack, "RNIC",
                                               *units.front().rnic.down_since, "its RDMA switch"));
    faults.without_rdma.insert(numbers.begin(), numbers.end());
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

RackFaults find_rack_faults(const Context& context, const Report& report) {
  RackFaults faults;
  std::map<int, std::vector<api::Unit>> racks;
  const LinkStatus& rdma = report.links.back();
  for (const api::Unit& unit : report.status.units) {
    if (unit.state != api::UnitState::disabled) racks[unit.rack].push_back(unit);
    // The warning about a link that is dark or missing says it all.
    if (report.links.front().state != LinkState::up) faults.without_management.insert(unit.unit);
    if (rdma.state != LinkState::up) faults.without_rdma.insert(unit.unit);
  }
  for (const LinkStatus& link : report.links) {
    if (link.state == LinkState::no_carrier)
      faults.warnings.push_back(warn.no_switch_carrier({link.plan.name}, link.shown_name()));
  }
  if (report.links.front().state == LinkState::up) {
    for (const auto& [rack, units] : racks) check_rack(rack, units, faults);
  }
  // Giving out slots and passwords is the manager's work.
  if (context.settings.is_observer()) return faults;
  if (rdma.state == LinkState::up) check_unheard_racks(context.state, faults.warnings);
  check_spare_parts(report, faults.warnings);
  check_admission(context.state, faults.warnings);
  return faults;
}

}  // namespace gcipu
