#pragma once

#include <algorithm>
#include <array>

#include "common/api/warning_table.hpp"
#include "common/base/containers.hpp"

// Questions that the tools ask of the daemon's status. A question about a part may also be asked of
// a part that the unit does not have yet.
namespace gcipu {

inline constexpr std::array all_roles{api::Role::bmc, api::Role::gateway, api::Role::rnic};

inline std::optional<api::Part> part_in(const api::Unit& unit, api::Role role) {
  if (role == api::Role::rnic) return unit.rnic;
  return role == api::Role::bmc ? unit.bmc : unit.gateway;
}

inline std::optional<api::PartState> state_of(const std::optional<api::Part>& part) {
  return part ? std::optional(part->state) : std::nullopt;
}

inline std::optional<Ipv4> address_of(const std::optional<api::Part>& part) {
  return part ? part->address : std::nullopt;
}

inline std::optional<Mac> mac_of(const std::optional<api::Part>& part) {
  return part ? part->mac : std::nullopt;
}

/// In a rack that this host has no RDMA cable to, nothing more can be asked of the RNIC.
inline bool is_up_or_out_of_reach(const api::Rnic& rnic) { return is_up(rnic) || !rnic.reachable; }

inline bool is_switched(const api::Status& status) {
  return status.fabric == api::FabricKind::switched;
}

inline bool is_disabled(const api::Unit& unit) { return unit.state == api::UnitState::disabled; }

inline bool is_ready(const api::Status& status) { return status.state == api::PodState::ready; }

/// Whether every part of every unit in use answers, whatever V-IPU makes of them.
inline bool are_units_ready(const api::Status& status) {
  const auto in_use = std::ranges::count_if(status.units, std::not_fn(is_disabled));
  return !status.maintenance && in_use > 0 &&
         std::ranges::count(status.units, api::UnitState::ready, &api::Unit::state) == in_use;
}

inline std::vector<int> numbers_of(const std::vector<api::Unit>& units) {
  return transformed(units, &api::Unit::unit);
}

/// The parts of a kind that answer, and are in no unit.
inline std::vector<api::Unassigned> spare_parts(const api::Status& status, api::Role role) {
  return filtered(status.unassigned, [&](const api::Unassigned& device) {
    return device.role == role && device.state == api::PartState::up;
  });
}

inline std::vector<api::Unit> units_lacking(const api::Status& status, api::Role role) {
  return filtered(status.units, [&](auto& u) { return !part_in(u, role) && !is_disabled(u); });
}

inline const std::string& management_link(const api::Status& status) {
  return status.links.at(0).name;
}

}  // namespace gcipu
