#pragma once

#include <algorithm>
#include <array>

#include "common/api/records.hpp"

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

inline bool is_up(const std::optional<api::Part>& part) {
  return state_of(part) == api::PartState::up;
}

/// In a rack that this host has no RDMA cable to, nothing more can be asked of the RNIC.
inline bool is_up_or_out_of_reach(const api::Rnic& rnic) { return is_up(rnic) || !rnic.reachable; }

inline bool is_switched(const api::Status& status) {
  return status.fabric == api::FabricKind::switched;
}

inline bool is_disabled(const api::Unit& unit) { return unit.state == api::UnitState::disabled; }

inline bool is_ready(const api::Status& status) { return status.state == api::PodState::ready; }

inline bool has_warning(const api::Status& status, std::string_view code) {
  return std::ranges::count(status.warnings, code, &api::Warning::code) > 0;
}

inline const std::string& management_link(const api::Status& status) {
  return status.links.at(0).name;
}

}  // namespace gcipu
