#include "daemon/model/machines/health.hpp"

#include "daemon/model/machines/maintenance.hpp"

namespace gcipu {
namespace {

std::optional<api::Part> part_status(const std::optional<Part>& part, const Devices& devices) {
  if (!part) return std::nullopt;
  const Device* device = device_of(part, devices);
  if (device == nullptr) return api::Part{.mac = part->mac};
  return api::Part{device->presence.address, part->mac, device->presence.state};
}

UnitState unit_state(const Unit& unit, const State& state) {
  const Device* bmc = device_of(unit.bmc, state.devices);
  const Device* gateway = device_of(unit.gateway, state.devices);
  const Rnic* rnic = state.rnic_of(unit);
  if (unit.disabled) return UnitState::disabled;
  if (bmc != nullptr && !bmc->write.log.empty())
    return bmc->write.is_running ? UnitState::writing : UnitState::write_failed;

  const bool bmc_is_up = bmc != nullptr && bmc->is_up();
  const bool gateway_is_up = gateway != nullptr && gateway->is_up();
  const bool rnic_is_well =
      unit.rnic_is_out_of_reach || (rnic != nullptr && rnic->presence.state == PartState::up);
  if (bmc_is_up && gateway_is_up && rnic_is_well) {
    const bool is_ambiguous = bmc->is_ambiguous() || gateway->is_ambiguous() ||
                              (rnic != nullptr && rnic->presence.has_rival);
    return is_ambiguous || misplaced_on(unit, state.devices) ? UnitState::degraded
                                                             : UnitState::ready;
  }
  if (bmc_is_up && !gateway_is_up && bmc->reading.power == Power::off) return UnitState::off;
  return unit.home_link.empty() ? UnitState::incomplete : UnitState::degraded;
}

PodState pod_state(const api::Status& status, PodState before) {
  const auto count = [&](UnitState state) {
    return std::ranges::count(status.units, state, &api::Unit::state);
  };
  if (status.maintenance || count(UnitState::write_failed) > 0) return PodState::maintenance;
  const auto ready = count(UnitState::ready);
  if (ready > 0 && ready + count(UnitState::disabled) == status.expected) return PodState::ready;
  return before == PodState::waiting ? PodState::waiting : PodState::degraded;
}

}  // namespace

std::optional<std::string> misplaced_on(const Unit& unit, const Devices& devices) {
  const Device* gateway = device_of(unit.gateway, devices);
  if (gateway == nullptr) return std::nullopt;
  const std::string& cable = gateway->identity.cable;
  return cable == unit.home() ? std::nullopt : api::unless_empty(cable);
}

void Health::assess(Report& report) {
  State& state = context_.state;
  api::Status& status = report.status;
  status = {.expected = static_cast<int>(state.units.size()),
            .subnet = state.links.plan.subnet,
            .release = state.release,
            .maintenance = state.maintenance,
            .writes = unverified_writes(state),
            .fabric = state.links.plan.fabric,
            .role = state.links.plan.role,
            .partitions = state.partitions,
            .partitions_listed = state.partitions_listed};
  for (const LinkStatus& link : report.links) {
    const auto mtu = link.state == LinkState::missing ? std::nullopt : std::optional(link.nic.mtu);
    status.links.push_back(
        {link.shown_name(), link.plan.role, link.state, link.plan.addresses.front(), mtu});
  }
  for (Unit& unit : state.units) {
    status.units.push_back(assess_unit(unit, report));
    for (const auto& part : {unit.bmc, unit.gateway, unit.rnic}) {
      if (part) report.unit_numbers.emplace(part->mac, unit.number);
    }
    // A unit that is ready for the first time has found its place.
    if (unit.home_link.empty() && status.units.back().state == UnitState::ready)
      unit.home_link = unit.link;
  }
  note_down_times(status.units);
  const auto placed = units_by_mac(state.units);
  for (const auto& [mac, device] : state.devices) {
    if ((!device.role && device.is_down()) || placed.contains(mac)) continue;
    status.unassigned.push_back({mac, device.presence.address, status.links.front().name,
                                 device.role, api::unless_empty(device.identity.serial),
                                 device.presence.state});
  }
  status.state = pod_state(status, context_.report.status.state);
}

api::Unit Health::assess_unit(const Unit& unit, const Report& report) const {
  const State& state = context_.state;
  api::Unit status{
      .unit = unit.number,
      .state = unit_state(unit, state),
      .master = !context_.settings.is_switched() && unit.number == context_.settings.master_unit,
      .bmc = part_status(unit.bmc, state.devices),
      .gateway = part_status(unit.gateway, state.devices),
      .rack = rack_of(unit.number),
      .slot = slot_of(unit.number),
      .disabled_reason = api::unless_empty(unit.disabled_reason)};
  if (const Device* bmc = device_of(unit.bmc, state.devices))
    status.serial = api::unless_empty(bmc->identity.serial);
  if (const Rnic* rnic = state.rnic_of(unit))
    status.rnic = {{rnic->presence.address, rnic->mac, rnic->presence.state}};
  status.rnic.reachable = !unit.rnic_is_out_of_reach;
  if (const LinkStatus* link = report.link(unit.link)) status.rnic.link = link->shown_name();
  return status;
}

void Health::note_down_times(std::vector<api::Unit>& units) {
  const auto before = std::exchange(down_since_, {});
  const auto note = [&](api::Part& part) {
    if (!part.mac || part.state != PartState::down) return;
    const std::string* since = find_value(before, *part.mac);
    part.down_since = down_since_[*part.mac] = since != nullptr ? *since : timestamp(context_.wall);
  };
  for (api::Unit& unit : units) {
    if (unit.bmc) note(*unit.bmc);
    if (unit.gateway) note(*unit.gateway);
    note(unit.rnic);
  }
}

}  // namespace gcipu
