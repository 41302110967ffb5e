#pragma once

#include <set>

#include "common/api/methods.hpp"
#include "common/api/warning.hpp"
#include "daemon/model/event.hpp"
#include "daemon/model/focus.hpp"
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

/// Which part is in which unit, at which address, and what follows from that alone. It holds while
/// machines fail and recover, and only a whole assessment works it out.
struct Layout {
  std::vector<LinkStatus> links;
  ForwardingRules forwarding;
  /// The number of the unit that each part is in.
  std::map<Mac, int> unit_numbers;
  /// When each device without a unit was first seen. It is empty if that was before the start.
  std::map<Mac, std::string> unassigned_since;
  /// For each BMC that shares its serial, another that has it.
  std::map<Mac, Mac> namesakes;
  /// What is wrong with the links, the pins and the forwarded ports.
  Warnings layout_warnings;
  /// No part's coming or going, and no passing of time, could change the layout.
  bool is_at_rest = false;
};

/// The pod as it was last assessed.
struct Report : Layout {
  /// Its units are in the same order as the state's.
  api::Status status;
  Warnings warnings;
  /// These have not ended, but only follow from another warning, or cannot be checked now.
  Warnings hidden;
  /// Whether a new job could run.
  api::CheckPod::Reply check;
  /// The parts that were up when the daemon last ran, and have yet to be found up or down.
  std::set<Mac> awaited;
  /// It is true from the start until an assessment has ended with no part awaited.
  bool is_resuming = false;
  /// The units of the installer's one partition, which needs them all.
  std::set<int> own_partition_units;
  /// That of the partitions in the status.
  std::optional<uint64_t> partitions_revision;

  /// The assessment has laid the pod out afresh, and has every unit in its focus.
  bool is_whole = true;
  /// The units that it has looked at. All is well with the rest, and they have not changed.
  Focus focus;
  /// The units that the next one must look at, even if they do not change. A piece adds a unit
  /// here if it is still concerned with it, and neither its status nor a warning shows that.
  std::set<int> troubled;

  auto units_in_focus() { return focus.of(status.units); }
  auto units_in_focus() const { return focus.of(status.units); }

  bool awaits_part_of(const api::Unit& unit) const {
    const auto is_awaited = [&](const std::optional<api::Part>& part) {
      return part && part->mac && awaited.contains(*part->mac);
    };
    return is_awaited(unit.bmc) || is_awaited(unit.gateway) || is_awaited(unit.rnic);
  }

  /// The unit whose gateway runs the V-IPU controller, or null.
  const api::Unit* master() const {
    if (status.fabric != api::FabricKind::direct) return nullptr;
    return find_by(status.units, &api::Unit::master, true);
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
