#include <algorithm>

#include "common/names.hpp"
#include "daemon/methods/methods.hpp"
#include "daemon/methods/status_json.hpp"

namespace gcipu {
namespace {

const char* lease_state(const dhcp::Binding& binding, const LinkPlan& link) {
  const auto holds_it = [&](const Prefix& slice) { return slice.contains_host(binding.address); };
  if (binding.next || std::ranges::none_of(link.addresses, holds_it)) return "moving";
  return std::array{"offered", "bound", "held", "released", "expired"}.at(
      static_cast<size_t>(binding.state));
}

Json lease_json(const State& state, const LinkStatus& link, const Mac& mac,
                const dhcp::Binding& binding) {
  const bool is_rnic = link.plan.role == LinkRole::rdma;
  const Unit* unit = find_where(state.roster, [&](const Unit& candidate) {
    return is_rnic ? candidate.link == link.plan.name : candidate.has(mac);
  });
  const Device* device = find_value(state.devices, mac);
  const char* role = device != nullptr ? name_of(device->role) : "";
  const auto left = std::chrono::ceil<std::chrono::seconds>(binding.expires - Clock::now());
  return {{"mac", mac},
          {"address", binding.address},
          {"link", link.shown_name()},
          {"state", lease_state(binding, link.plan)},
          {"expires_in", binding.state == dhcp::LeaseState::bound ? Json(left.count()) : Json()},
          {"kept", binding.kept},
          {"unit", unit != nullptr ? Json(unit->number) : Json()},
          {"role", or_null(is_rnic ? "rnic" : role)}};
}

Json list_leases(PodService& service) {
  Json leases = Json::array();
  for (const LinkStatus& link : service.report().links) {
    std::map<Ipv4, Json> by_address;
    for (const auto& [mac, binding] : service.state().bindings[link.plan.name]) {
      by_address[binding.address] = lease_json(service.state(), link, mac, binding);
    }
    for (auto& [address, lease] : by_address) leases.push_back(std::move(lease));
  }
  const auto list = [](const DhcpCounters::Named& counts) {
    Json all = Json::array();
    for (const auto& [name, value] : counts) all.push_back({{"name", name}, {"value", value}});
    return all;
  };
  const DhcpCounters& counters = service.network().counters();
  return {{"leases", std::move(leases)},
          {"received", list(counters.named_received())},
          {"sent", list(counters.named_sent())},
          {"dropped", list(counters.named_dropped())}};
}

std::string reason_for(Basis basis, Role role, const std::string& link) {
  switch (basis) {
    case Basis::pin:
      return "an operator's pin";
    case Basis::cable:
      return fmt::format("it answered for its management address on {}", link);
    case Basis::metrics:
      return "the gateway's metrics name the BMC's serial";
    case Basis::elimination:
      break;
  }
  return fmt::format("it was the last {} left once the others were proven", noun_for(role));
}

Json get_unit(PodService& service, const std::string& name) {
  const Report& report = service.report();
  const Unit& unit = find_unit(service.state(), name);
  const UnitStatus& status =
      *find_where(report.units, [&](const UnitStatus& u) { return u.number == unit.number; });
  const Device none;
  const Device* found = device_of(unit.bmc, service.state().devices);
  const Device& bmc = found != nullptr ? *found : none;

  Json evidence = Json::array();
  const auto add = [&](const std::string& fact, const std::string& source) {
    evidence.push_back({{"fact", fact}, {"source", source}});
  };
  if (!bmc.serial.empty()) add("serial " + bmc.serial, bmc.serial_source);
  if (unit.bmc) add("BMC " + unit.bmc->mac.str(), reason_for(unit.bmc->basis, Role::bmc, ""));
  if (unit.gateway) {
    add("gateway " + unit.gateway->mac.str(),
        reason_for(unit.gateway->basis, Role::gateway, status.link));
  }
  if (status.rnic.mac)
    add("RNIC " + status.rnic.mac->str(), "it is on the cable of " + status.link);
  const bool is_pinned = std::ranges::count(service.state().pins, unit.number, &Pin::unit) +
                             std::ranges::count(service.settings().units, unit.number, &Pin::unit) >
                         0;
  add(fmt::format("number {}", unit.number),
      is_pinned ? "an operator's pin" : "the order of the RDMA links' names, kept since then");
  return {{"unit", unit_json(status)},
          {"firmware", or_null(bmc.firmware)},
          {"power", or_null(bmc.state == PartState::up ? bmc.power : "")},
          {"login", bmc.state != PartState::down ? Json(name_of(bmc.login)) : Json()},
          {"certificate", or_null(bmc.certificate)},
          {"evidence", std::move(evidence)}};
}

/// Null unless going by its unit's number would give it the wrong login.
Json moved_credentials_key(PodService& service, const Mac& mac, const Device& device) {
  const Unit* unit = unit_with(service.state().roster, mac);
  const bool is_by_number =
      unit == nullptr || unit->number == device.credentials_key ||
      (device.credentials_key == 0 && !service.credentials().units.contains(unit->number));
  return is_by_number ? Json() : Json(device.credentials_key);
}

}  // namespace

void add_queries(MethodTable& table, PodService& service) {
  const auto add = [&](const api::Method& name, auto query) {
    add_json(table, name, [query](const JsonCall& call, const Respond& respond) {
      respond(Result(std::in_place_type<Json>, query(call.parameters)));
    });
  };
  add(api::method_of<api::GetStatus>,
      [&](const Json&) { return status_json(service.report(), service.state()); });
  add(api::method_of<api::GetVersion>, [](const Json&) {
    return Json{{"version", product_version()}};
  });
  add(api::method_of<api::Watch>, [](const Json&) {
    return Json{{"event", encode(event_record({Level::info, "watching", "watching for events"}))}};
  });
  add(api::method_of<api::ListHostKeys>, [&](const Json&) {
    Json keys = Json::array();
    for (const auto& [mac, device] : service.state().devices) {
      if (!device.admitted) continue;
      keys.push_back({{"mac", mac},
                      {"key", or_null(device.ssh_key)},
                      {"credentials_key", moved_credentials_key(service, mac, device)}});
    }
    return Json{{"keys", keys}};
  });
  add(api::method_of<api::ListLeases>, [&](const Json&) { return list_leases(service); });
  add(api::method_of<api::GetForwarding>, [&](const Json&) {
    return Json{{"forwarding", forwarding_json(service.report().forwarding)}};
  });
  add(api::method_of<api::GetUnit>,
      [&](const Json& in) { return get_unit(service, string_member(in, "unit")); });
}

}  // namespace gcipu
