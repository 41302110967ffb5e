#pragma once

#include "common/api/records.hpp"
#include "common/warning.hpp"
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
};

/// The pod as it was last assessed.
struct Report {
  /// Its units are in the same order as the state's.
  api::Status status;
  std::vector<LinkStatus> links;
  Warnings warnings;
  ForwardingRules forwarding;

  /// Finds a link by its name in the plan, or returns null.
  const LinkStatus* link(const std::string& name) const {
    return find_where(links, [&](const LinkStatus& one) { return one.plan.name == name; });
  }

  /// Finds the unit that an event's number, MAC or link belongs to, or returns null.
  const api::Unit* unit_of(const Event& event) const {
    const auto has_mac = [&](const std::optional<api::Part>& part) {
      return event.mac && part && part->mac == event.mac;
    };
    return find_where(status.units, [&](const api::Unit& unit) {
      if (event.unit) return unit.unit == event.unit;
      return has_mac(unit.bmc) || has_mac(unit.gateway) || has_mac(unit.rnic) ||
             (status.fabric == api::FabricKind::direct && unit.rnic.link == event.link);
    });
  }
};

inline bool is_down(const std::optional<api::Part>& part) {
  return part && part->state == api::PartState::down;
}

}  // namespace gcipu
