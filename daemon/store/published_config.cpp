#include "common/text/json_codec.hpp"
#include "daemon/store/state_file.hpp"

namespace gcipu {
namespace {

Json address_of(const std::optional<api::Part>& part) {
  return part ? encode(part->address) : Json();
}

Json unit_json(const api::Unit& unit, const Json& urls) {
  return {{"unit", unit.unit},
          {"serial", encode(unit.serial)},
          {"link", encode(unit.rnic.link)},
          {"bmc_ip", address_of(unit.bmc)},
          {"gw_ip", address_of(unit.gateway)},
          {"rnic_ip", address_of(unit.rnic)},
          {"urls", urls.is_null() ? Json::object() : urls}};
}

}  // namespace

std::string published_config(const api::Status& status) {
  Json config{{written_by_key, "gc-ipu-networkd, which overwrites any edit"},
              {"count", status.expected},
              {"mgmt", status.links.empty() ? Json() : Json(status.links.front().name)},
              {"rnic", Json::array()},
              {"allow_port_forwarding", status.forwarding.enabled},
              {"ext_net_if", encode(status.forwarding.interface)},
              {"master_gw_ip", nullptr},
              {"subnet", status.subnet},
              {"units", Json::array()}};
  for (const api::Link& link : status.links) {
    if (link.role == api::LinkRole::rdma) config["rnic"].push_back(link.name);
  }
  std::map<int, Json> urls;
  for (const api::Port& port : status.forwarding.ports) {
    if (port.url) urls[port.unit][name_of(port.service)] = *port.url;
  }
  for (const api::Unit& unit : status.units) {
    if (unit.master) config["master_gw_ip"] = address_of(unit.gateway);
    config["units"].push_back(unit_json(unit, urls[unit.unit]));
  }
  return to_text(config, 2) + "\n";
}

}  // namespace gcipu
