#include "daemon/model/machines/health.hpp"

#include "common/api/warning_table.hpp"
#include "daemon/model/machines/maintenance.hpp"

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
  started_ = wall();
  agenda_.set(silence_ends_, dhcp::silence_limit);
  agenda_.set(patience_ends_, std::chrono::seconds(30));
}

void Health::run_deadlines() {
  for (Deadline* deadline : {&silence_ends_, &patience_ends_}) {
    if (agenda_.is_due(*deadline) && !awaited_.empty()) outbox_.changed();
  }
}

PodState Health::pod_state(const Report& report) const {
  const auto units = report.units_in_focus();
  const auto count = [&](UnitState state) {
    return std::ranges::count(units, state, &api::Unit::state);
  };
  const api::Status& status = report.status;
  if (status.maintenance || count(UnitState::write_failed) > 0) return PodState::maintenance;
  const auto ready = count(UnitState::ready) + std::ssize(status.units) - std::ssize(units);
  if (ready > 0 && ready + count(UnitState::disabled) == status.expected) return PodState::ready;
  const PodState told = state_.story.pod;
  if (told != PodState::degraded && !awaited_.empty()) return PodState::waiting;
  const auto has_been_ready = [](const Unit& unit) {
    return unit.disabled || !unit.home_link.empty();
  };
  const bool is_new =
      told == PodState::waiting && !std::ranges::all_of(state_.units, has_been_ready);
  return is_new ? PodState::waiting : PodState::degraded;
}

void Health::lay_out(Report& report) {
  api::Status& status = report.status;
  status = {.expected = static_cast<int>(state_.units.size()),
            .subnet = state_.links.plan.subnet,
            .release = state_.release,
            .maintenance = state_.maintenance,
            .fabric = state_.links.plan.fabric,
            .role = state_.links.plan.role,
            .controller_version = state_.story.controller_version};
  status.units.resize(state_.units.size());
  for (const LinkStatus& link : report.links) {
    const auto mtu = link.state == LinkState::missing ? std::nullopt : std::optional(link.nic.mtu);
    status.links.push_back(
        {link.shown_name(), link.plan.role, link.state, link.plan.addresses.front(), mtu});
  }
  for (const Unit& unit : state_.units) {
    for (const auto& part : {unit.bmc, unit.gateway, unit.rnic}) {
      if (part) report.unit_numbers.emplace(part->mac, unit.number);
    }
  }
  const auto placed = units_by_mac(state_.units);
  for (const auto& [mac, device] : state_.devices) {
    if ((!device.role && device.is_down()) || placed.contains(mac)) continue;
    status.unassigned.push_back({mac, device.presence.address, status.links.front().name,
                                 device.role, api::unless_empty(device.identity.serial),
                                 device.presence.state, device.locator_lit()});
    const std::string* since = find_value(unassigned_since_, mac);
    report.unassigned_since[mac] = since != nullptr ? *since : timestamp(wall());
    if (is_resuming() && since == nullptr) report.unassigned_since[mac].clear();
  }
  unassigned_since_ = report.unassigned_since;
  mismatches_.emplace(state_.devices);
}

void Health::assess(Report& report) {
  api::Status& status = report.status;
  status.writes = unverified_writes(state_, report.focus);
  status.partitions_listed = state_.partitions_listed;
  status.repairs = state_.repairs;
  for (const size_t place : report.focus.places) {
    Unit& unit = units_[place];
    // A part of another unit may speak against this one as soon as it answers.
    const bool is_doubted = mismatches_->in(unit, Mismatches::Witnesses::all).has_value();
    if (is_doubted) report.troubled.insert(unit.number);
    const auto mismatch = is_doubted && !unit.disabled ? mismatches_->in(unit) : std::nullopt;
    if (mismatch)
      report.warnings.push_back(
          warn.parts_mismatched({.unit = unit.number}, unit.number, *mismatch));
    status.units[place] = assess_unit(unit, report, mismatch.has_value());
    // A unit that is ready for the first time has found its place.
    if (unit.home_link.empty() && status.units[place].state == UnitState::ready) {
      unit.home_link = unit.link;
      if (report.is_at_rest) outbox_.changed();
    }
  }
  report.is_resuming = is_resuming();
  note_down_times(report);
  report.awaited = awaited_;
  status.state = pod_state(report);
}

api::Unit Health::assess_unit(const Unit& unit, const Report& report, bool is_mismatched) const {
  api::Unit status{.unit = unit.number,
                   .state = unit_state(unit, state_, is_mismatched),
                   .master = !settings_.is_switched() && unit.number == settings_.master_unit,
                   .bmc = part_status(unit.bmc, state_.devices),
                   .gateway = part_status(unit.gateway, state_.devices),
                   .rack = rack_of(unit.number),
                   .slot = slot_of(unit.number),
                   .disabled_reason = api::unless_empty(unit.disabled_reason)};
  if (const Device* bmc = device_of(unit.bmc, state_.devices)) {
    status.serial = api::unless_empty(bmc->identity.serial);
    status.locator_lit = bmc->locator_lit();
  }
  if (const Rnic* rnic = state_.rnic_of(unit))
    status.rnic = {{rnic->presence.address, rnic->mac, rnic->presence.state}};
  const Ipv4* planned = find_value(settings_.scheme.addresses, Place{unit.number, Role::rnic});
  if (planned != nullptr && !status.rnic.address) status.rnic.planned_address = *planned;
  status.rnic.reachable = !unit.rnic_is_out_of_reach;
  if (const LinkStatus* link = report.link(unit.link)) status.rnic.link = link->shown_name();
  return status;
}

bool Health::is_awaited(const api::Part& part) const {
  if (part.state == PartState::up) return false;
  if (!has_assessed_) return part.address && !down_since_.contains(*part.mac);
  return awaited_.contains(*part.mac) &&
         (part.state == PartState::down ? silence_ends_ : patience_ends_).is_set();
}

void Health::note_down_times(Report& report) {
  std::map<Mac, std::string> down_since;
  std::set<Mac> awaited;
  const auto note = [&](api::Part& part) {
    if (!part.mac) return;
    if (is_awaited(part)) awaited.insert(*part.mac);
    if (part.state != PartState::down) return;
    const std::string* since = find_value(down_since_, *part.mac);
    part.down_since =
        since != nullptr ? *since : timestamp(awaited_.contains(*part.mac) ? started_ : wall());
    if (!awaited.contains(*part.mac)) down_since[*part.mac] = *part.down_since;
  };
  for (api::Unit& unit : report.units_in_focus()) {
    if (unit.bmc) note(*unit.bmc);
    if (unit.gateway) note(*unit.gateway);
    note(unit.rnic);
  }
  down_since_ = std::move(down_since);
  awaited_ = std::move(awaited);
  has_assessed_ = true;
}

}  // namespace gcipu
