#include <algorithm>
#include <climits>

#include "common/text/document.hpp"
#include "common/text/json_codec.hpp"
#include "common/text/text.hpp"
#include "daemon/store/state_file.hpp"

namespace gcipu {
namespace {

std::string text_at(const Value& object, std::string_view key) {
  const auto value = object.find(key);
  if (!value) return {};
  constexpr size_t longest = 4096;
  std::string text = value->exact_text();
  if (!is_plain_text(text, longest)) value->fail("expected printable text");
  return text;
}

bool flag_at(const Value& object, std::string_view key) {
  const auto value = object.find(key);
  return value && value->boolean();
}

std::optional<Ipv4> address_at(const Value& object, std::string_view key) {
  const auto value = object.find(key);
  return value ? std::optional(value->address()) : std::nullopt;
}

template <typename Enum>
Enum one_of(const Value& value, std::initializer_list<Enum> choices) {
  const auto found = parse_enum<Enum>(value.text());
  if (!contains(choices, found)) value.fail("unknown value");
  return *found;
}

Prefix host_address(const Value& value) {
  const Prefix address = value.prefix();
  if (address.length < 16 || !address.contains_host(address.address))
    value.fail("expected a host's address in its slice");
  return address;
}

void read_plan(const Value& root, State& state) {
  Plan& plan = state.links.plan;
  plan.subnet = root.at("subnet").prefix();
  if (const auto fabric = root.find("fabric")) {
    plan.fabric = one_of(*fabric, {api::FabricKind::switched, api::FabricKind::none});
    plan.role = one_of(root.at("role"), {HostRole::manager, HostRole::observer});
  }
  for (const Value& item : root.at("links").items()) {
    LinkPlan link{item.at("name").link_name(),
                  one_of(item.at("role"), {LinkRole::management, LinkRole::rdma})};
    for (const Value& address : item.items("addresses"))
      link.addresses.push_back(host_address(address));
    if (const auto mtu = item.find("mtu")) link.mtu = mtu->integer(68, 65535);
    if (link.addresses.empty() || plan.find(link.name) != nullptr ||
        (link.role == LinkRole::management) != plan.links.empty()) {
      item.fail("this link does not fit the plan");
    }
    if (flag_at(item, "swept")) state.swept.insert(link.name);
    plan.links.push_back(link);
  }
  for (const Value& item : root.at("hardware").items()) {
    Hardware& hardware = state.links.hardware[item.at("link").link_name()];
    if (const auto mac = item.find("mac")) hardware.mac = mac->mac();
    hardware.driver = text_at(item, "driver");
    hardware.bus = text_at(item, "bus");
  }
  for (const Value& item : root.at("retiring").items())
    state.links.retiring.push_back({item.at("link").link_name(), host_address(item.at("address"))});
}

void read_bindings(const Value& root, State& state, Time now) {
  std::set<std::pair<std::string, Ipv4>> taken;
  for (const Value& item : root.at("bindings").items()) {
    const std::string link = item.at("link").link_name();
    const dhcp::Binding binding = read_binding(item, now);
    if (!taken.emplace(link, binding.address).second ||
        !state.bindings[link].emplace(item.at("mac").mac(), binding).second) {
      item.fail("this MAC or address is bound twice");
    }
  }
}

Device read_device(const Value& item, Time now) {
  const auto key = item.find("credentials_key");
  const auto log = item.find("write_log");
  const auto rnic = item.find("rnic");
  return {.role = one_of(item.at("role"), {Role::bmc, Role::gateway}),
          .identity = {text_at(item, "serial"), text_at(item, "serial_source"),
                       text_at(item, "firmware"), text_at(item, "cable"),
                       rnic ? std::optional(rnic->mac()) : std::nullopt,
                       flag_at(item, "silent_on_rdma")},
          .trust = {flag_at(item, "admitted"),
                    {text_at(item, "certificate"), "", flag_at(item, "may_repin_certificate")},
                    {text_at(item, "ssh_key"), text_at(item, "new_ssh_key"),
                     flag_at(item, "may_repin_ssh_key")},
                    now + key_change_time,
                    text_at(item, "twin_certificate")},
          .login = {text_at(item, "login_tag"), item.at("failed_logins").integer(0, INT_MAX),
                    flag_at(item, "login_unanswered"), flag_at(item, "must_change_password")},
          .credentials = {key ? key->integer(1, max_units) : 0, text_at(item, "credentials_tag")},
          .write = {log ? log->exact_text() : "", flag_at(item, "being_written")}};
}

std::optional<Part> part_at(const Value& unit, std::string_view key) {
  const auto part = unit.find(key);
  if (!part) return std::nullopt;
  return Part{
      part->at("mac").mac(),
      one_of(part->at("basis"), {Evidence::pin, Evidence::cable, Evidence::metrics,
                                 Evidence::elimination, Evidence::address, Evidence::probe})};
}

void read_units(const Value& root, Units& units) {
  for (const Value& item : root.at("units").items()) {
    const int lowest = units.empty() ? 1 : units.back().number + 1;
    units.push_back({.number = item.at("unit").integer(lowest, max_units),
                     .link = text_at(item, "link"),
                     .bmc = part_at(item, "bmc"),
                     .gateway = part_at(item, "gateway"),
                     .rnic = part_at(item, "rnic"),
                     .home_link = text_at(item, "home_link"),
                     .disabled = flag_at(item, "disabled"),
                     .reserved_for_bmc = address_at(item, "bmc_bequest"),
                     .reserved_for_gateway = address_at(item, "gateway_bequest"),
                     .rnic_is_out_of_reach = flag_at(item, "rnic_out_of_reach"),
                     .disabled_reason = text_at(item, "disabled_reason")});
  }
}

api::Partition read_partition(const Value& item) {
  return {text_at(item, "name"),
          item.at("size").integer(0, INT_MAX),
          text_at(item, "state"),
          text_at(item, "cluster"),
          transformed(item.items("units"),
                      [](const Value& unit) { return unit.integer(1, max_units); }),
          api::unless_empty(text_at(item, "made_by"))};
}

}  // namespace

dhcp::Binding read_binding(const Value& record, Time now) {
  dhcp::Binding binding{record.at("address").address(), record.at("server").address(),
                        address_at(record, "next"), flag_at(record, "kept")};
  // A lease's age is unknown after a restart, so it is taken to be whole.
  binding.expires = now + binding.times().lease;
  return binding;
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
  State state{.salt = text_at(root, "salt")};
  if (const auto forwarding = root.find("forwarding")) state.forwarding = forwarding->boolean();
  if (const auto release = root.find("release"))
    state.release = {text_at(*release, "version"), release->at("folder").exact_text()};
  if (const auto lock = root.find("maintenance"))
    state.maintenance = {text_at(*lock, "task"), text_at(*lock, "user"), text_at(*lock, "since")};
  read_plan(root, state);
  read_bindings(root, state, now);
  for (const Value& item : root.at("devices").items())
    state.devices[item.at("mac").mac()] = read_device(item, now);
  read_units(root, state.units);
  for (const Value& item : root.at("pins").items()) state.pins.push_back(read_pin(item));
  if (const auto members = root.find("vipu")) {
    state.vipu = transformed(members->items(), [](const Value& item) {
      return VipuMember{item.at("unit").integer(1, max_units), item.at("gateway").mac(),
                        address_at(item, "rnic"), address_at(item, "gateway_address")};
    });
  }
  for (const Value& item : root.items("partitions"))
    state.partitions.push_back(read_partition(item));
  state.partitions_listed = api::unless_empty(text_at(root, "partitions_listed"));
  for (const Value& item : root.items("cards"))
    state.cards[text_at(item, "address")] = text_at(item, "model");
  if (root.find("story")) decode(member(document.tidied(), "story"), state.story);
  return state;
}

}  // namespace gcipu
