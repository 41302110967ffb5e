#include "common/json.hpp"
#include "daemon/store/state.hpp"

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
      if (binding.state == dhcp::LeaseState::offered) continue;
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
    if (device.role == Role::unknown) continue;
    all.push_back(without_blanks(
        {{"mac", mac},
         {"role", name_of(device.role)},
         {"serial", device.serial},
         {"serial_source", device.serial_source},
         {"firmware", device.firmware},
         {"admitted", device.admitted},
         {"certificate", device.certificate},
         {"ssh_key", device.ssh_key},
         {"failed_logins", device.failed_logins},
         {"login_tag", device.login_tag},
         {"login_unanswered", device.login_unanswered},
         {"credentials_key", device.credentials_key != 0 ? Json(device.credentials_key) : Json()},
         {"credentials_tag", device.credentials_tag},
         {"must_change_password", device.must_change_password},
         {"cable", device.cable},
         {"write_log", device.write_log},
         {"being_written", device.is_being_written},
         {"may_repin_certificate", device.may_repin_certificate},
         {"may_repin_ssh_key", device.may_repin_ssh_key}}));
  }
  return all;
}

Json format_member(const std::optional<Member>& part) {
  return part ? Json{{"mac", part->mac}, {"basis", name_of(part->basis)}} : Json();
}

Json format_roster(const Roster& roster) {
  Json all = Json::array();
  for (const Unit& unit : roster) {
    all.push_back(without_blanks({{"unit", unit.number},
                                  {"link", unit.link},
                                  {"home_link", unit.home_link},
                                  {"bmc", format_member(unit.bmc)},
                                  {"gateway", format_member(unit.gateway)},
                                  {"disabled", unit.disabled},
                                  {"bmc_bequest", or_null(unit.bmc_bequest)},
                                  {"gateway_bequest", or_null(unit.gateway_bequest)}}));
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

void to_json(Json& json, const ChosenRelease& release) {
  json = {{"version", release.version}, {"folder", release.folder}};
}

void to_json(Json& json, const Maintenance& lock) {
  json = {{"task", lock.task}, {"user", lock.user}, {"since", lock.since}};
}

std::string format_state(const State& state) {
  Json file;
  file["version"] = state_version;
  file["salt"] = state.salt;
  file["forwarding"] = or_null(state.forwarding);
  file["release"] = or_null(state.release);
  file["maintenance"] = or_null(state.maintenance);
  file["subnet"] = state.links.plan.subnet;
  file["links"] = format_links(state);
  file["hardware"] = format_hardware(state.links);
  file["retiring"] = format_retiring(state.links);
  file["bindings"] = format_bindings(state);
  file["devices"] = format_devices(state.devices);
  file["units"] = format_roster(state.roster);
  file["pins"] = format_pins(state.pins);
  return to_text(file, 1) + "\n";
}

}  // namespace gcipu
