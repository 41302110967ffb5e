#include "daemon/methods/status_json.hpp"

#include "daemon/service/maintenance.hpp"

namespace gcipu {
namespace {

Json part_json(const std::optional<PartStatus>& part) {
  if (!part) return nullptr;
  return {{"address", or_null(part->address)},
          {"mac", or_null(part->mac)},
          {"state", name_of(part->state)},
          {"down_since", or_null(part->down_since)}};
}

Json link_json(const LinkStatus& link) {
  return {{"name", link.shown_name()},
          {"role", name_of(link.plan.role)},
          {"state", name_of(link.state)},
          {"address", link.plan.addresses.front()},
          {"mtu", link.state == LinkState::missing ? Json() : Json(link.device.mtu)}};
}

Json warning_json(const Warning& warning) {
  return {{"code", warning.code}, {"message", warning.message}, {"fix", warning.fix}};
}

Json port_json(const PortReport& port) {
  return {{"port", port.port},     {"unit", port.unit},        {"service", port.service},
          {"target", port.target}, {"url", or_null(port.url)}, {"listening", port.listening}};
}

Json write_json(const UnitWrite& write) {
  return {{"unit", write.unit},
          {"state", write.bmc->is_being_written ? "writing" : "failed"},
          {"log", write.bmc->write_log}};
}

template <typename Item>
Json list_of(const std::vector<Item>& items, Json (*convert)(const Item&)) {
  Json list = Json::array();
  for (const Item& item : items) list.push_back(convert(item));
  return list;
}

Json unassigned_json(const Report& report, const State& state) {
  Json list = Json::array();
  for (const auto& [mac, device] : state.devices) {
    const bool is_nothing = device.role == Role::unknown && device.state == PartState::down;
    if (is_nothing || unit_with(state.roster, mac) != nullptr) continue;
    list.push_back({{"mac", mac},
                    {"address", device.address},
                    {"link", report.links.front().shown_name()},
                    {"role", or_null(name_of(device.role))},
                    {"serial", or_null(device.serial)},
                    {"state", name_of(device.state)}});
  }
  return list;
}

}  // namespace

Json unit_json(const UnitStatus& unit) {
  Json rnic = part_json(unit.rnic);
  rnic["link"] = or_null(unit.link);
  return {{"unit", unit.number},          {"serial", or_null(unit.serial)},
          {"state", name_of(unit.state)}, {"master", unit.master},
          {"bmc", part_json(unit.bmc)},   {"gateway", part_json(unit.gateway)},
          {"rnic", std::move(rnic)}};
}

Json forwarding_json(const ForwardingReport& forwarding) {
  return {{"enabled", forwarding.enabled},
          {"interface", or_null(forwarding.link)},
          {"ports", list_of(forwarding.ports, port_json)},
          {"allowed", forwarding.allowed}};
}

Json status_json(const Report& report, const State& state) {
  return {{"state", name_of(report.state)},
          {"expected", report.units.size()},
          {"subnet", state.links.plan.subnet},
          {"links", list_of(report.links, link_json)},
          {"units", list_of(report.units, unit_json)},
          {"unassigned", unassigned_json(report, state)},
          {"forwarding", forwarding_json(report.forwarding)},
          {"warnings", list_of(report.warnings, warning_json)},
          {"release", or_null(state.release)},
          {"maintenance", or_null(state.maintenance)},
          {"writes", list_of(unverified_writes(state), write_json)}};
}

}  // namespace gcipu
