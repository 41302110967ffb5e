#include "daemon/store/state_file.hpp"

#include "daemon/store/stored_record.hpp"

namespace gcipu {
namespace stored {

struct Link : LinkPlan {
  bool swept = false;
};
BOOST_DESCRIBE_STRUCT(Link, (LinkPlan), (swept))

using Nic = std::pair<std::string, Hardware>;
using Lease = std::pair<LeaseKey, dhcp::Binding>;

/// The state, with the two lists that it holds in another shape.
struct File : State {
  int version = state_version;
  std::vector<Link> planned;
  std::vector<Lease> leases;
};

void keys(auto& key, File& file) {
  Plan& plan = file.links.plan;
  key("version", file.version);
  key("salt", file.salt);
  key("forwarding", file.forwarding);
  key("release", file.release);
  key("maintenance", file.maintenance);
  key("subnet", plan.subnet);
  key.unless_default("fabric", plan.fabric);
  if (plan.fabric != api::FabricKind::direct) key("role", plan.role);
  key("links", file.planned);
  key("hardware", file.links.hardware);
  key("retiring", file.links.retiring);
  key("bindings", file.leases);
  key("devices", file.devices);
  key("units", file.units);
  key("pins", file.pins);
  key.unless_default("retired_pins", file.retired_pins);
  key.unless_default("repairs", file.repairs);
  key("vipu", file.vipu);
  key("partitions_listed", file.partitions_listed);
  if (file.partitions_listed) key("partitions", file.partitions);
  key.unless_default("cards", file.cards);
}

void keys(auto& key, Nic& nic) {
  key("link", nic.first);
  keys(key, nic.second);
}

void keys(auto& key, LeaseKey& client) {
  key("link", client.first);
  key("mac", client.second);
}

void keys(auto& key, Lease& lease) {
  keys(key, lease.first);
  keys(key, lease.second);
}

void keys(auto& key, std::pair<Mac, Device>& entry) {
  Device& device = entry.second;
  key("mac", entry.first);
  key("role", device.role);
  key("serial", device.identity.serial);
  key("serial_source", device.identity.serial_source);
  key("firmware", device.identity.firmware);
  key("cable", device.identity.cable);
  key("rnic", device.identity.rnic);
  key("silent_on_rdma", device.identity.is_silent_on_rdma);
  key("admitted", device.trust.admitted);
  key("certificate", device.trust.certificate.known);
  key("may_repin_certificate", device.trust.certificate.may_change);
  key("twin_certificate", device.trust.twin_certificate);
  key("ssh_key", device.trust.ssh_key.known);
  key("new_ssh_key", device.trust.ssh_key.seen);
  key("may_repin_ssh_key", device.trust.ssh_key.may_change);
  key("failed_logins", device.login.failures);
  key("login_tag", device.login.tag);
  key("login_unanswered", device.login.last_was_unanswered);
  key("must_change_password", device.login.must_change_password);
  key.unless_default("credentials_key", device.credentials.key);
  key("credentials_tag", device.credentials.tag);
  key("write_log", device.write.log);
  key("being_written", device.write.is_running);
}

void keys(auto& key, Part& part) {
  key("mac", part.mac);
  key("basis", part.evidence);
}

void keys(auto& key, Unit& unit) {
  key("unit", unit.number);
  key("link", unit.link);
  key("home_link", unit.home_link);
  key("bmc", unit.bmc);
  key("gateway", unit.gateway);
  key("rnic", unit.rnic);
  key("rnic_out_of_reach", unit.rnic_is_out_of_reach);
  key("disabled", unit.disabled);
  key("disabled_reason", unit.disabled_reason);
  key("bmc_bequest", unit.reserved_for_bmc);
  key("gateway_bequest", unit.reserved_for_gateway);
}

void keys(auto& key, std::pair<std::string, std::string>& card) {
  key("address", card.first);
  key("model", card.second);
}

void check_slice(const Value& value) {
  const Prefix address = value.prefix();
  if (address.length < 16 || !address.contains_host(address.address))
    value.fail("expected a host's address in its slice");
}

void check(const Reader& reader, const Link& link) {
  reader.json.at("name").link_name();
  if (link.mtu) reader.json.at("mtu").integer(68, 65535);
  if (link.addresses.empty()) reader.json.fail("this link has no address");
  for (const Value& address : reader.json.items("addresses")) check_slice(address);
}

void check(const Reader& reader, const RetiringAddress& /*address*/) {
  reader.json.at("link").link_name();
  check_slice(reader.json.at("address"));
}

void check(const Reader& reader, const Lease& /*lease*/) { reader.json.at("link").link_name(); }

void check(const Reader& reader, const Nic& /*nic*/) { reader.json.at("link").link_name(); }

void check(const Reader& reader, const api::Release& /*release*/) { reader.json.at("folder"); }

void check(const Reader& reader, const api::Partition& partition) {
  if (partition.ipus && partition.ipus->size() != partition.units.size())
    reader.json.fail("its IPUs do not match its units");
}

void check(const Reader& reader, const Pin& /*pin*/) { read_pin(reader.json); }

void check(const Reader& reader, const std::pair<Mac, Device>& entry) {
  if (entry.second.role != Role::bmc && entry.second.role != Role::gateway)
    reader.json.fail("this device is neither a BMC nor a gateway");
}

void check(const Reader& reader, const File& file) {
  std::set<std::string> links;
  for (const Link& link : file.planned) {
    if ((link.role == LinkRole::management) != links.empty() || !links.insert(link.name).second)
      reader.json.at("links").fail(link.name + " does not fit the plan");
  }
  std::set<LeaseKey> clients;
  std::set<std::pair<std::string, Ipv4>> addresses;
  for (const auto& [client, binding] : file.leases) {
    if (!clients.insert(client).second || !addresses.emplace(client.first, binding.address).second)
      reader.json.at("bindings").fail(client.second.str() + " or its address is bound twice");
  }
  if (std::ranges::adjacent_find(file.units, std::greater_equal(), &Unit::number) !=
      file.units.end())
    reader.json.at("units").fail("the units are not in order");
}

/// A lease's age is unknown after a restart, so it is taken to be whole.
dhcp::Binding renewed(dhcp::Binding binding, Time now) {
  binding.expires = now + binding.times().lease;
  return binding;
}

/// Copies the state, without what is found again after a start.
File file_of(const State& state) {
  File file{state};
  for (const LinkPlan& link : state.links.plan.links)
    file.planned.push_back({link, state.swept.contains(link.name)});
  for (const auto& [link, bindings] : file.bindings) {
    for (const auto& [mac, binding] : bindings) {
      if (!binding.is_offer()) file.leases.emplace_back(LeaseKey{link, mac}, binding);
    }
  }
  std::erase_if(file.devices, [](const auto& entry) { return !entry.second.role; });
  for (auto& [mac, device] : file.devices) {
    if (!device.trust.ssh_key.has_changed()) device.trust.ssh_key.seen.clear();
  }
  if (!state.links.plan.is_switched()) {
    for (Unit& unit : file.units) unit.rnic.reset();
  }
  return file;
}

}  // namespace stored

Json encode_state(const State& state) {
  stored::File file = stored::file_of(state);
  Json json = stored::Writer::write(file);
  json["story"] = encode(state.story);
  return json;
}

std::string format_state(const State& state) {
  Json json = encode_state(state);
  if (json["story"] == encode(Story())) json.erase("story");
  std::string text = to_text(json, 1);
  // A file past the limit could not be read again, and the leases matter more than the story.
  if (text.size() >= max_state_bytes && json.erase("story") > 0) text = to_text(json, 1);
  return text + "\n";
}

size_t fingerprint_of(const State& state) {
  stored::File file = stored::file_of(state);
  file.leases.clear();
  stored::Hasher hasher;
  hasher("", file);
  hasher("story", file.story);
  return hasher.sum;
}

State parse_state(const std::string& file_name, std::string_view text, Time now) {
  const Document document(file_name, text);
  const Value root = document.root();
  if (const int version = root.at("version").integer(1, INT_MAX); version > state_version) {
    throw StateTooNew(
        ErrorKind::bad_settings,
        fmt::format("{} has format version {}, and this release reads up to {}", file_name, version,
                    state_version),
        "install the later release again, or move the file and its .bak away to start afresh");
  }
  auto file = stored::Reader::read<stored::File>(root);
  for (const stored::Link& link : file.planned) {
    file.links.plan.links.push_back(link);
    if (link.swept) file.swept.insert(link.name);
  }
  for (const auto& [client, binding] : file.leases)
    file.bindings[client.first][client.second] = stored::renewed(binding, now);
  for (auto& [mac, device] : file.devices)
    device.trust.keys_may_change_until = now + key_change_time;
  if (root.find("story")) decode(member(document.tidied(), "story"), file.story);
  return std::move(static_cast<State&>(file));
}

std::string format_binding(LeaseKey key, const dhcp::Binding* binding) {
  if (binding == nullptr) return to_text(stored::Writer::write(key));
  stored::Lease lease{std::move(key), *binding};
  return to_text(stored::Writer::write(lease));
}

dhcp::Binding read_binding(const Value& record, Time now) {
  return stored::renewed(stored::Reader::read<dhcp::Binding>(record), now);
}

}  // namespace gcipu
