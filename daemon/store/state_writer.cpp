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

void add(Json& list, Json record) { list.push_back(without_blanks(std::move(record))); }

void add_links(Json& file, const State& state) {
  for (const LinkPlan& link : state.links.plan.links) {
    add(file["links"], {{"name", link.name},
                        {"role", name_of(link.role)},
                        {"addresses", link.addresses},
                        {"mtu", encode(link.mtu)},
                        {"swept", state.swept.contains(link.name)}});
  }
  for (const auto& [link, nic] : state.links.hardware) {
    add(file["hardware"],
        {{"link", link}, {"mac", encode(nic.mac)}, {"driver", nic.driver}, {"bus", nic.bus}});
  }
  for (const RetiringAddress& old : state.links.retiring)
    add(file["retiring"], {{"link", old.link}, {"address", old.address}});
  for (const auto& [link, bindings] : state.bindings) {
    for (const auto& [mac, binding] : bindings) {
      if (binding.is_offer()) continue;
      add(file["bindings"], {{"link", link},
                             {"mac", mac},
                             {"address", binding.address},
                             {"server", binding.server},
                             {"next", encode(binding.next)},
                             {"kept", binding.kept}});
    }
  }
}

Json format_device(const Mac& mac, const Device& device) {
  return {{"mac", mac},
          {"role", encode(device.role)},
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
          {"rnic", encode(device.identity.rnic)},
          {"silent_on_rdma", device.identity.is_silent_on_rdma},
          {"write_log", device.write.log},
          {"being_written", device.write.is_running},
          {"may_repin_certificate", device.trust.certificate.may_change},
          {"may_repin_ssh_key", device.trust.ssh_key.may_change}};
}

Json format_part(const std::optional<Part>& part) {
  return part ? Json{{"mac", part->mac}, {"basis", name_of(part->evidence)}} : Json();
}

void add_machines(Json& file, const State& state) {
  for (const auto& [mac, device] : state.devices) {
    if (device.role) add(file["devices"], format_device(mac, device));
  }
  for (const Unit& unit : state.units) {
    add(file["units"], {{"unit", unit.number},
                        {"link", unit.link},
                        {"home_link", unit.home_link},
                        {"bmc", format_part(unit.bmc)},
                        {"gateway", format_part(unit.gateway)},
                        {"rnic", state.links.plan.is_switched() ? format_part(unit.rnic) : Json()},
                        {"rnic_out_of_reach", unit.rnic_is_out_of_reach},
                        {"disabled", unit.disabled},
                        {"disabled_reason", unit.disabled_reason},
                        {"bmc_bequest", encode(unit.reserved_for_bmc)},
                        {"gateway_bequest", encode(unit.reserved_for_gateway)}});
  }
  for (const Pin& pin : state.pins) {
    add(file["pins"], {{"unit", pin.unit},
                       {"serial", pin.serial},
                       {"bmc_mac", encode(pin.bmc_mac)},
                       {"gateway_mac", encode(pin.gateway_mac)},
                       {"link", pin.link}});
  }
}

}  // namespace

std::string format_state(const State& state) {
  const Plan& plan = state.links.plan;
  const bool is_direct = plan.fabric == api::FabricKind::direct;
  Json file{{"version", is_direct ? 1 : state_version}, {"salt", state.salt},
            {"forwarding", encode(state.forwarding)},   {"release", encode(state.release)},
            {"maintenance", encode(state.maintenance)}, {"subnet", plan.subnet}};
  if (!is_direct) file.update({{"fabric", name_of(plan.fabric)}, {"role", name_of(plan.role)}});
  for (const char* list : {"links", "hardware", "retiring", "bindings", "devices", "units", "pins"})
    file[list] = Json::array();
  add_links(file, state);
  add_machines(file, state);
  if (state.vipu) {
    Json& members = file["vipu"] = Json::array();
    for (const VipuMember& one : *state.vipu)
      add(members, {{"unit", one.unit}, {"gateway", one.gateway}, {"rnic", encode(one.rnic)}});
  }
  if (state.partitions_listed)
    file.update({{"partitions", encode(state.partitions)},
                 {"partitions_listed", *state.partitions_listed}});
  for (const auto& [address, model] : state.cards)
    add(file["cards"], {{"address", address}, {"model", model}});
  return to_text(file, 1) + "\n";
}

}  // namespace gcipu
