#pragma once

#include <set>

#include "common/api/methods.hpp"
#include "common/api/warning.hpp"
#include "daemon/model/event.hpp"
#include "daemon/plan/link_review.hpp"

namespace gcipu {

/// Where one forwarded port leads.
struct Route {
  int unit = 0;
  Endpoint target;
  /// A new machine at the same address is a new target.
  Mac mac;

  bool operator==(const Route&) const = default;
};

struct ForwardingRules {
  std::string outer_link;
  int outer_index = 0;
  /// It is empty while the management link is missing or refused.
  std::string inner_link;
  /// With no sources, anyone may connect. The host itself always may.
  std::vector<Prefix> sources;
  std::map<uint16_t, Route> routes;

  bool operator==(const ForwardingRules&) const = default;
};

/// The pod as it was last assessed.
struct Report {
  /// Its units are in the same order as the state's.
  api::Status status;
  std::vector<LinkStatus> links;
  Warnings warnings;
  /// These have not ended, but only follow from another warning, or cannot be checked now.
  Warnings hidden;
  /// Whether a new job could run.
  api::CheckPod::Reply check;
  ForwardingRules forwarding;
  /// The number of the unit that each part is in.
  std::map<Mac, int> unit_numbers;
  /// When each device without a unit was first seen. It is empty if that was before the start.
  std::map<Mac, std::string> unassigned_since;
  /// The parts that were up when the daemon last ran, and have yet to be found up or down.
  std::set<Mac> awaited;
  /// It is true from the start until an assessment has ended with no part awaited.
  bool is_resuming = false;
  /// The units of the installer's one partition, which needs them all.
  std::set<int> own_partition_units;

  bool awaits_part_of(const api::Unit& unit) const {
    const auto is_awaited = [&](const std::optional<api::Part>& part) {
      return part && part->mac && awaited.contains(*part->mac);
    };
    return is_awaited(unit.bmc) || is_awaited(unit.gateway) || is_awaited(unit.rnic);
  }

  /// Finds a link by its name in the plan, or returns null.
  const LinkStatus* link(const std::string& name) const {
    return find_where(links, [&](const LinkStatus& one) { return one.plan.name == name; });
  }

  /// Finds the unit that an event's number, MAC or link belongs to, or returns null.
  const api::Unit* unit_of(const Event& event) const {
    if (event.unit) return find_sorted(status.units, &api::Unit::unit, *event.unit);
    if (const int* number = event.mac ? find_value(unit_numbers, *event.mac) : nullptr)
      return find_sorted(status.units, &api::Unit::unit, *number);
    if (status.fabric != api::FabricKind::direct) return nullptr;
    return find_where(status.units,
                      [&](const api::Unit& unit) { return unit.rnic.link == event.link; });
  }
};

inline bool is_down(const std::optional<api::Part>& part) {
  return part && part->state == api::PartState::down;
}

}  // namespace gcipu
