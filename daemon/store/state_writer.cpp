#include "common/json_codec.hpp"
#include "daemon/store/state_file.hpp"

namespace gcipu {
namespace {

/// Leaves out what is unknown or off, so that the file stays short enough to read.
Json without_blanks(Json object) {
  Json kept = Json::object();
  for (auto it = object.begin(); it != object.end(); ++it) {
    if (!it->is_null() && *it != "" && *it != false) kept[it.key()] = std::move(*it);
  }
  return kept;
}

Json format_links(const State& state) {
  Json links = Json::array();
  for (const LinkPlan& link : state.links.plan.links) {
    links.push_back(without_blanks({{"name", link.name},
                                    {"role", name_of(link.role)},
                                    {"addresses", link.addresses},
                                    {"mtu", or_null(link.mtu)},
                                    {"swept", state.swept.contains(link.name)}}));
  }
  return links;
}

Json format_hardware(const WantedLinks& links) {
  Json all = Json::array();
  for (const auto& [name, hardware] : links.hardware) {
    all.push_back(without_blanks({{"link", name},
                                  {"mac", or_null(hardware.mac)},
                                  {"driver", hardware.driver},
                                  {"bus", hardware.bus}}));
  }
  return all;
}

Json format_retiring(const WantedLinks& links) {
  Json all = Json::array();
  for (const RetiringAddress& old : links.retiring) {
    all.push_back({{"link", old.link}, {"address", old.address}});
  }
  return all;
}

Json format_bindings(const State& state) {
  Json all = Json::array();
  for (const auto& [link, bindings] : state.bindings) {
    for (const auto& [mac, binding] : bindings) {
      if (binding.is_offer()) continue;
      all.push_back(without_blanks({{"link", link},
                                    {"mac", mac},
                                    {"address", binding.address},
                                    {"server", binding.server},
                                    {"next", or_null(binding.next)},
                                    {"kept", binding.kept}}));
    }
  }
  return all;
}

Json format_devices(const Devices& devices) {
  Json all = Json::array();
  for (const auto& [mac, device] : devices) {
    if (!device.role) continue;
    all.push_back(without_blanks(
        {{"mac", mac},
         {"role", name_of(*device.role)},
         {"serial", device.identity.serial},
         {"serial_source", device.identity.serial_source},
         {"firmware", device.identity.firmware},
         {"admitted", device.trust.admitted},
         {"certificate", device.trust.certificate.known},
         {"ssh_key", device.trust.ssh_key.known},
         {"failed_logins", device.login.failures},
         {"login_tag", device.login.tag},
         {"login_unanswered", device.login.last_was_unanswered},
         {"credentials_key", device.credentials.key != 0 ? Json(device.credentials.key) : Json()},
         {"credentials_tag", device.credentials.tag},
         {"must_change_password", device.login.must_change_password},
         {"cable", device.identity.cable},
         {"write_log", device.write.log},
         {"being_written", device.write.is_running},
         {"may_repin_certificate", device.trust.certificate.may_change},
         {"may_repin_ssh_key", device.trust.ssh_key.may_change}}));
  }
  return all;
}

Json format_part(const std::optional<Part>& part) {
  return part ? Json{{"mac", part->mac}, {"basis", name_of(part->evidence)}} : Json();
}

Json format_units(const Units& units) {
  Json all = Json::array();
  for (const Unit& unit : units) {
    all.push_back(without_blanks({{"unit", unit.number},
                                  {"link", unit.link},
                                  {"home_link", unit.home_link},
                                  {"bmc", format_part(unit.bmc)},
                                  {"gateway", format_part(unit.gateway)},
                                  {"disabled", unit.disabled},
                                  {"bmc_bequest", or_null(unit.reserved_for_bmc)},
                                  {"gateway_bequest", or_null(unit.reserved_for_gateway)}}));
  }
  return all;
}

Json format_pins(const std::vector<Pin>& pins) {
  Json all = Json::array();
  for (const Pin& pin : pins) {
    all.push_back(without_blanks({{"unit", pin.unit},
                                  {"serial", pin.serial},
                                  {"bmc_mac", or_null(pin.bmc_mac)},
                                  {"gateway_mac", or_null(pin.gateway_mac)},
                                  {"link", pin.link}}));
  }
  return all;
}

}  // namespace

std::string format_state(const State& state) {
  Json file;
  file["version"] = state_version;
  file["salt"] = state.salt;
  file["forwarding"] = or_null(state.forwarding);
  file["release"] = encode(state.release);
  file["maintenance"] = encode(state.maintenance);
  file["subnet"] = state.links.plan.subnet;
  file["links"] = format_links(state);
  file["hardware"] = format_hardware(state.links);
  file["retiring"] = format_retiring(state.links);
  file["bindings"] = format_bindings(state);
  file["devices"] = format_devices(state.devices);
  file["units"] = format_units(state.units);
  file["pins"] = format_pins(state.pins);
  return to_text(file, 1) + "\n";
}

}  // namespace gcipu
