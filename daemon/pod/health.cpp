#include "daemon/pod/health.hpp"

#include <algorithm>
#include <array>

#include "common/containers.hpp"

namespace gcipu {
namespace {

std::optional<PartStatus> part_status(const std::optional<Member>& member, const Devices& devices) {
  if (!member) return std::nullopt;
  const Device* device = device_of(member, devices);
  if (device == nullptr) return PartStatus{.mac = member->mac};
  return PartStatus{member->mac, device->address, device->state, device->is_ambiguous()};
}

bool is_up(const std::optional<PartStatus>& part) { return part && part->state == PartState::up; }

UnitState unit_state(const Unit& unit, const UnitStatus& status, const Devices& devices) {
  if (unit.disabled) return UnitState::disabled;
  if (const Device* bmc = device_of(unit.bmc, devices); bmc != nullptr && !bmc->write_log.empty())
    return bmc->is_being_written ? UnitState::writing : UnitState::write_failed;
  if (is_up(status.bmc) && is_up(status.gateway) && is_up(status.rnic)) {
    const bool is_ambiguous =
        status.bmc->is_ambiguous || status.gateway->is_ambiguous || status.rnic.is_ambiguous;
    return is_ambiguous || misplaced_on(unit, devices) ? UnitState::degraded : UnitState::ready;
  }
  if (is_up(status.bmc) && !is_up(status.gateway) && device_of(unit.bmc, devices)->power == "off") {
    return UnitState::off;
  }
  return unit.home_link.empty() ? UnitState::incomplete : UnitState::degraded;
}

}  // namespace

const char* name_of(UnitState state) {
  return std::array{"incomplete", "ready", "degraded", "off", "disabled", "writing", "write-failed"}
      .at(static_cast<size_t>(state));
}

const char* name_of(PodState state) {
  return std::array{"waiting", "ready", "degraded", "maintenance"}.at(static_cast<size_t>(state));
}

std::optional<std::string> misplaced_on(const Unit& unit, const Devices& devices) {
  const Device* gateway = device_of(unit.gateway, devices);
  const std::string& home = unit.home();
  if (gateway == nullptr || gateway->cable.empty() || gateway->cable == home) return std::nullopt;
  return gateway->cable;
}

std::vector<UnitStatus> assess_units(const PodFacts& facts) {
  std::vector<UnitStatus> units;
  for (const Unit& unit : facts.roster) {
    UnitStatus status{.number = unit.number,
                      .master = unit.number == facts.master_unit,
                      .bmc = part_status(unit.bmc, facts.devices),
                      .gateway = part_status(unit.gateway, facts.devices)};
    if (const Device* bmc = device_of(unit.bmc, facts.devices)) status.serial = bmc->serial;
    if (const Cable* cable = find_value(facts.cables, unit.link)) {
      status.rnic = cable->rnic;
      status.link = cable->shown_name;
    }
    status.state = unit_state(unit, status, facts.devices);
    units.push_back(std::move(status));
  }
  return units;
}

PodState assess_pod(const std::vector<UnitStatus>& units, bool is_locked, PodState before) {
  if (is_locked || std::ranges::count(units, UnitState::write_failed, &UnitStatus::state) > 0)
    return PodState::maintenance;
  const auto ready = std::ranges::count(units, UnitState::ready, &UnitStatus::state);
  const auto disabled = std::ranges::count(units, UnitState::disabled, &UnitStatus::state);
  if (ready > 0 && ready + disabled == std::ssize(units)) return PodState::ready;
  return before == PodState::waiting ? PodState::waiting : PodState::degraded;
}

}  // namespace gcipu
