#include "common/text/json_codec.hpp"
#include "daemon/store/state_file.hpp"

namespace gcipu {
namespace {

/// An object that leaves out what is unknown or off, so that the file stays short enough to read.
struct Record {
  template <typename T>
  Record& put(const char* key, const T& value) {
    if constexpr (Optional<T>) {
      if (value) put(key, *value);
    } else if (!is_blank(value)) {
      json.get_ref<Json::object_t&>().emplace_back(key, encode(value));
    }
    return *this;
  }
  void add_to(Json& list) { list.push_back(std::move(json)); }

  Json json = Json::object();

 private:
  static bool is_blank(const std::string& text) { return text.empty(); }
  static bool is_blank(const std::same_as<bool> auto& flag) { return !flag; }
  static bool is_blank(const auto& /*other*/) { return false; }
};

Json binding_record(const std::string& link, const Mac& mac, const dhcp::Binding* binding) {
  Record record;
  record.put("link", link).put("mac", mac);
  if (binding != nullptr) {
    record.put("address", binding->address)
        .put("server", binding->server)
        .put("next", binding->next)
        .put("kept", binding->kept);
  }
  return std::move(record.json);
}

void add_links(Json& file, const State& state) {
  for (const LinkPlan& link : state.links.plan.links) {
    Record()
        .put("name", link.name)
        .put("role", link.role)
        .put("addresses", link.addresses)
        .put("mtu", link.mtu)
        .put("swept", state.swept.contains(link.name))
        .add_to(file["links"]);
  }
  for (const auto& [link, nic] : state.links.hardware) {
    Record()
        .put("link", link)
        .put("mac", nic.mac)
        .put("driver", nic.driver)
        .put("bus", nic.bus)
        .add_to(file["hardware"]);
  }
  for (const RetiringAddress& old : state.links.retiring)
    Record().put("link", old.link).put("address", old.address).add_to(file["retiring"]);
}

void add_bindings(Json& list, const State& state) {
  for (const auto& [link, bindings] : state.bindings) {
    for (const auto& [mac, binding] : bindings) {
      if (!binding.is_offer()) list.push_back(binding_record(link, mac, &binding));
    }
  }
}

void add_device(Json& list, const Mac& mac, const Device& device) {
  const int key = device.credentials.key;
  Record()
      .put("mac", mac)
      .put("role", device.role)
      .put("serial", device.identity.serial)
      .put("serial_source", device.identity.serial_source)
      .put("firmware", device.identity.firmware)
      .put("admitted", device.trust.admitted)
      .put("certificate", device.trust.certificate.known)
      .put("ssh_key", device.trust.ssh_key.known)
      .put("new_ssh_key", device.trust.ssh_key.has_changed() ? device.trust.ssh_key.seen : "")
      .put("twin_certificate", device.trust.twin_certificate)
      .put("failed_logins", device.login.failures)
      .put("login_tag", device.login.tag)
      .put("login_unanswered", device.login.last_was_unanswered)
      .put("credentials_key", key != 0 ? std::optional(key) : std::nullopt)
      .put("credentials_tag", device.credentials.tag)
      .put("must_change_password", device.login.must_change_password)
      .put("cable", device.identity.cable)
      .put("rnic", device.identity.rnic)
      .put("silent_on_rdma", device.identity.is_silent_on_rdma)
      .put("write_log", device.write.log)
      .put("being_written", device.write.is_running)
      .put("may_repin_certificate", device.trust.certificate.may_change)
      .put("may_repin_ssh_key", device.trust.ssh_key.may_change)
      .add_to(list);
}

std::optional<Json> format_part(const std::optional<Part>& part) {
  if (!part) return std::nullopt;
  return std::move(Record().put("mac", part->mac).put("basis", part->evidence).json);
}

void add_machines(Json& file, const State& state) {
  for (const auto& [mac, device] : state.devices) {
    if (device.role) add_device(file["devices"], mac, device);
  }
  for (const Unit& unit : state.units) {
    Record()
        .put("unit", unit.number)
        .put("link", unit.link)
        .put("home_link", unit.home_link)
        .put("bmc", format_part(unit.bmc))
        .put("gateway", format_part(unit.gateway))
        .put("rnic", format_part(state.links.plan.is_switched() ? unit.rnic : std::nullopt))
        .put("rnic_out_of_reach", unit.rnic_is_out_of_reach)
        .put("disabled", unit.disabled)
        .put("disabled_reason", unit.disabled_reason)
        .put("bmc_bequest", unit.reserved_for_bmc)
        .put("gateway_bequest", unit.reserved_for_gateway)
        .add_to(file["units"]);
  }
  for (const Pin& pin : state.pins) {
    Record()
        .put("unit", pin.unit)
        .put("serial", pin.serial)
        .put("bmc_mac", pin.bmc_mac)
        .put("gateway_mac", pin.gateway_mac)
        .put("link", pin.link)
        .add_to(file["pins"]);
  }
}

}  // namespace

std::string format_binding(const LeaseKey& key, const dhcp::Binding* binding) {
  return to_text(binding_record(key.first, key.second, binding));
}

std::string format_state(const State& state, WithBindings with_bindings) {
  const Plan& plan = state.links.plan;
  const bool is_direct = plan.fabric == api::FabricKind::direct;
  Json file{{"version", is_direct ? 1 : state_version}, {"salt", state.salt},
            {"forwarding", encode(state.forwarding)},   {"release", encode(state.release)},
            {"maintenance", encode(state.maintenance)}, {"subnet", plan.subnet}};
  if (!is_direct) file.update({{"fabric", name_of(plan.fabric)}, {"role", name_of(plan.role)}});
  for (const char* list : {"links", "hardware", "retiring", "bindings", "devices", "units", "pins"})
    file[list] = Json::array();
  add_links(file, state);
  if (with_bindings == WithBindings::yes) add_bindings(file["bindings"], state);
  add_machines(file, state);
  if (state.vipu) {
    Json& members = file["vipu"] = Json::array();
    for (const VipuMember& one : *state.vipu)
      Record()
          .put("unit", one.unit)
          .put("gateway", one.gateway)
          .put("rnic", one.rnic)
          .put("gateway_address", one.gateway_address)
          .add_to(members);
  }
  if (state.partitions_listed)
    file.update({{"partitions", encode(state.partitions)},
                 {"partitions_listed", *state.partitions_listed}});
  for (const auto& [address, model] : state.cards)
    Record().put("address", address).put("model", model).add_to(file["cards"]);
  if (Json story = encode(state.story); story != encode(Story())) file["story"] = std::move(story);
  std::string text = to_text(file, 1);
  // A file past the limit could not be read again, and the leases matter more than the story.
  if (text.size() >= max_state_bytes && file.erase("story") > 0) text = to_text(file, 1);
  return text + "\n";
}

}  // namespace gcipu
