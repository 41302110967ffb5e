#include "daemon/model/report.hpp"

#include "common/containers.hpp"

namespace gcipu {

const LinkStatus* Report::link(const std::string& name) const {
  return find_where(links, [&](const LinkStatus& link) { return link.plan.name == name; });
}

const api::Unit* Report::unit_of(const Event& event) const {
  const auto has_mac = [&](const std::optional<api::Part>& part) {
    return event.mac && part && part->mac == event.mac;
  };
  return find_where(status.units, [&](const api::Unit& unit) {
    if (event.unit) return unit.unit == event.unit;
    return has_mac(unit.bmc) || has_mac(unit.gateway) || has_mac(unit.rnic) ||
           unit.rnic.link == event.link;
  });
}

}  // namespace gcipu
