#include "daemon/service/published_config.hpp"

#include "common/json.hpp"
#include "daemon/store/store.hpp"

namespace gcipu {
namespace {

Json address_of(const std::optional<PartStatus>& part) {
  return part ? or_null(part->address) : Json();
}

Json unit_json(const UnitStatus& unit, const ForwardingReport& forwarding) {
  Json json{{"unit", unit.number},
            {"serial", or_null(unit.serial)},
            {"link", or_null(unit.link)},
            {"bmc_ip", address_of(unit.bmc)},
            {"gw_ip", address_of(unit.gateway)},
            {"rnic_ip", or_null(unit.rnic.address)},
            {"urls", Json::object()}};
  for (const PortReport& port : forwarding.ports) {
    if (port.unit == unit.number && !port.url.empty()) json["urls"][port.service] = port.url;
  }
  return json;
}

}  // namespace

std::string published_config(const Report& report, const State& state) {
  Json config{{written_by_key, "gc-ipu-networkd, which overwrites any edit"},
              {"count", report.units.size()},
              {"mgmt", report.links.front().shown_name()},
              {"rnic", Json::array()},
              {"allow_port_forwarding", report.forwarding.enabled},
              {"ext_net_if", or_null(report.forwarding.link)},
              {"master_gw_ip", nullptr},
              {"subnet", state.links.plan.subnet},
              {"units", Json::array()}};
  for (const LinkStatus& link : report.links) {
    if (link.plan.role == LinkRole::rdma) config["rnic"].push_back(link.shown_name());
  }
  for (const UnitStatus& unit : report.units) {
    if (unit.master) config["master_gw_ip"] = address_of(unit.gateway);
    config["units"].push_back(unit_json(unit, report.forwarding));
  }
  return to_text(config, 2) + "\n";
}

}  // namespace gcipu
