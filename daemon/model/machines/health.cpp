#include "daemon/model/machines/health.hpp"

#include "common/api/warning_table.hpp"
#include "daemon/model/machines/maintenance.hpp"
#include "daemon/model/machines/mismatches.hpp"

namespace gcipu {
namespace {

std::optional<api::Part> part_status(const std::optional<Part>& part, const Devices& devices) {
  if (!part) return std::nullopt;
  const Device* device = device_of(part, devices);
  if (device == nullptr) return api::Part{.mac = part->mac};
  return api::Part{device->presence.address, part->mac, device->presence.state};
}

UnitState unit_state(const Unit& unit, const State& state, bool is_mismatched) {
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
    return is_ambiguous || is_mismatched || misplaced_on(unit, state.devices) ? UnitState::degraded
                                                                              : UnitState::ready;
  }
  if (bmc_is_up && !gateway_is_up && bmc->reading.power == Power::off) return UnitState::off;
  return unit.home_link.empty() ? UnitState::incomplete : UnitState::degraded;
}

}  // namespace

std::optional<std::string> misplaced_on(const Unit& unit, const Devices& devices) {
  const Device* gateway = device_of(unit.gateway, devices);
  if (gateway == nullptr) return std::nullopt;
  const std::string& cable = gateway->identity.cable;
  return cable == unit.home() ? std::nullopt : api::unless_empty(cable);
}

void Health::start() {
  started_ = context_.wall;
  context_.set(silence_ends_, dhcp::silence_limit);
  context_.set(patience_ends_, std::chrono::seconds(30));
}

void Health::run_deadlines() {
  for (Deadline* deadline : {&silence_ends_, &patience_ends_}) {
    if (context_.is_due(*deadline) && !context_.awaited.empty()) context_.changed();
  }
}

PodState Health::pod_state(const api::Status& status) const {
  const auto count = [&](UnitState state) {
    return std::ranges::count(status.units, state, &api::Unit::state);
  };
  if (status.maintenance || count(UnitState::write_failed) > 0) return PodState::maintenance;
  const auto ready = count(UnitState::ready);
  if (ready > 0 && ready + count(UnitState::disabled) == status.expected) return PodState::ready;
  const PodState told = context_.state.story.pod;
  if (told != PodState::degraded && !context_.awaited.empty()) return PodState::waiting;
  const auto has_been_ready = [](const Unit& unit) {
    return unit.disabled || !unit.home_link.empty();
  };
  const bool is_new =
      told == PodState::waiting && !std::ranges::all_of(context_.state.units, has_been_ready);
  return is_new ? PodState::waiting : PodState::degraded;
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
  const Mismatches mismatches(state.devices);
  for (Unit& unit : state.units) {
    const auto mismatch = unit.disabled ? std::nullopt : mismatches.in(unit);
    if (mismatch)
      report.warnings.push_back(
          warn.parts_mismatched({.unit = unit.number}, unit.number, *mismatch));
    status.units.push_back(assess_unit(unit, report, mismatch.has_value()));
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
  status.state = pod_state(status);
}

api::Unit Health::assess_unit(const Unit& unit, const Report& report, bool is_mismatched) const {
  const State& state = context_.state;
  api::Unit status{
      .unit = unit.number,
      .state = unit_state(unit, state, is_mismatched),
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

bool Health::is_awaited(const api::Part& part) const {
  if (part.state == PartState::up) return false;
  if (!has_assessed_) return part.address && !context_.state.story.down_since.contains(*part.mac);
  return context_.awaited.contains(*part.mac) &&
         (part.state == PartState::down ? silence_ends_ : patience_ends_).is_set();
}

void Health::note_down_times(std::vector<api::Unit>& units) {
  Story& story = context_.state.story;
  std::map<Mac, std::string> down_since;
  std::set<Mac> awaited;
  const auto note = [&](api::Part& part) {
    if (!part.mac) return;
    if (is_awaited(part)) awaited.insert(*part.mac);
    if (part.state != PartState::down) return;
    const std::string* since = find_value(story.down_since, *part.mac);
    part.down_since =
        since != nullptr
            ? *since
            : timestamp(context_.awaited.contains(*part.mac) ? started_ : context_.wall);
    if (!awaited.contains(*part.mac)) down_since[*part.mac] = *part.down_since;
  };
  for (api::Unit& unit : units) {
    if (unit.bmc) note(*unit.bmc);
    if (unit.gateway) note(*unit.gateway);
    note(unit.rnic);
  }
  story.down_since = std::move(down_since);
  context_.awaited = std::move(awaited);
  has_assessed_ = true;
}

}  // namespace gcipu
