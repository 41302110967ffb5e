#include "common/settings/settings.hpp"

#include <set>

#include "common/base/containers.hpp"
#include "common/base/error.hpp"
#include "common/text/document.hpp"
#include "common/text/json.hpp"
#include "common/text/text.hpp"

namespace gcipu {
namespace {

constexpr size_t max_slices_per_link = 8;

bool owns(const Settings& settings, const std::string& link) {
  return link == settings.mgmt || contains(settings.rnic, link);
}

void require_usable_range(const Value& value, const Prefix& prefix) {
  for (const char* reserved : {"0.0.0.0/8", "127.0.0.0/8", "169.254.0.0/16", "224.0.0.0/3"}) {
    if (prefix.overlaps(*Prefix::parse(reserved))) {
      value.fail(fmt::format("{} lies in the reserved range {}", prefix, reserved),
                 "use private addresses, such as 10.44.44.0/24");
    }
  }
}

template <NamedEnum E>
E read_choice(const Value& root, const char* key) {
  const auto value = root.find(key);
  if (!value) return E{};
  if (const auto choice = parse_enum<E>(lower_case(value->text()))) return *choice;
  const auto names = transformed(enumerators<E>, [](auto& one) { return std::string(one.second); });
  value->fail("expected one of " + join(names));
}

IgnoredSensor read_ignored_sensor(const Value& value) {
  if (!value.is_object()) return {value.text()};
  value.allow_keys({"unit", "name"});
  return {value.at("name").text(), value.at("unit").integer(1, max_units)};
}

void read_fabric(const Value& root, Settings& settings) {
  settings.fabric = read_choice<api::FabricKind>(root, "fabric");
  settings.role = read_choice<api::HostRole>(root, "role");
  const auto refuse = [&](const char* key, const char* fix) {
    if (const auto value = root.find(key))
      value->fail(
          fmt::format("a {} has no use for this", !settings.has_pod()      ? "host without a pod"
                                                  : settings.is_switched() ? "switched pod"
                                                                           : "Direct Attach pod"),
          fix);
  };
  if (!settings.has_pod()) {
    for (const auto& [key, value] : root.members()) {
      if (!contains(std::array{"fabric", "metrics_listen", "$schema"}, lower_case(key)))
        refuse(key.c_str(), R"(remove it, or correct "fabric")");
    }
    settings.subnet = {};
    return;
  }
  if (settings.is_switched()) {
    refuse("subnet", R"(remove it, and give any other addresses in "slices" and "addresses")");
    refuse("master_unit", "remove it: the V-IPU controller runs on the server");
    settings.count = root.at("count").integer(1, max_units);
    for (const Value& rack : root.items("racks_out_of_reach"))
      settings.racks_out_of_reach.push_back(rack.integer(1, rack_of(settings.count)));
    return;
  }
  constexpr const char* fix = R"(remove it, or add "fabric": "switched")";
  for (const char* key : {"addresses", "hosts", "dhcp_options", "racks_out_of_reach"})
    refuse(key, fix);
  if (settings.is_observer()) refuse("role", fix);
}

void read_links(const Value& root, Settings& settings) {
  settings.mgmt = root.at("mgmt").link_name();
  const Value rnics = root.at("rnic");
  for (const Value& item : rnics.items()) {
    const std::string name = item.link_name();
    if (name == settings.mgmt) item.fail(name + " is also the management link");
    if (contains(settings.rnic, name)) item.fail(name + " is listed twice");
    settings.rnic.push_back(name);
    if (settings.is_switched() && settings.rnic.size() > 1)
      rnics.fail("a switched pod has one RDMA link", "name the one port, bond or VLAN");
    if (settings.rnic.size() > max_direct_units)
      rnics.fail(fmt::format("the limit is {} links", max_direct_units));
  }
  if (settings.rnic.empty()) rnics.fail("the list is empty", "name one link for each machine");
  std::ranges::sort(settings.rnic, natural_less);

  const auto count = root.find("count");
  if (count && count->integer(1, max_units) != settings.unit_count()) {
    count->fail(fmt::format("this is {}, but \"rnic\" lists {}", count->integer(1, max_units),
                            counted(settings.rnic.size(), "link")),
                "each machine has one RDMA link: make the two agree, or remove \"count\"; for "
                "racks behind switches, add \"fabric\": \"switched\"");
  }
}

void read_subnet(const Value& root, Settings& settings) {
  const auto value = root.find("subnet");
  if (value) {
    settings.subnet = value->prefix();
    if (settings.subnet.length < 16 || settings.subnet.length > 24) {
      value->fail("the prefix length must be from /16 to /24",
                  "write it like " + Prefix{settings.subnet.address, 24}.network().str());
    }
    if (settings.subnet != settings.subnet.network()) {
      value->fail(settings.subnet.str() + " is a host's address, not a subnet",
                  "write " + settings.subnet.network().str());
    }
    require_usable_range(*value, settings.subnet);
  }
  const size_t capacity = subnet_capacity(settings.subnet);
  if (settings.rnic.size() > capacity) {
    value.value_or(root.at("rnic"))
        .fail(fmt::format("{} has room for {} machines, not {}", settings.subnet, capacity,
                          settings.rnic.size()),
              "set a larger \"subnet\": each step, such as /24 to /23, doubles the room");
  }
}

void read_slices(const Value& value, Settings& settings) {
  std::vector<Prefix> taken;
  for (const auto& [link, list] : value.members()) {
    if (!owns(settings, link)) list.fail("this link is neither \"mgmt\" nor in \"rnic\"");
    const auto items = list.items();
    if (items.empty() || items.size() > max_slices_per_link)
      list.fail(fmt::format("give from 1 to {} host addresses", max_slices_per_link));
    for (const Value& item : items) {
      const Prefix slice = item.prefix();
      if (slice.length < 16 || slice.length > 30 || !slice.contains_host(slice.address)) {
        item.fail("expected the host's own address with a prefix from /16 to /30",
                  "write it like 10.44.44.129/27");
      }
      require_usable_range(item, slice);
      for (const Prefix& other : taken) {
        if (slice.overlaps(other)) item.fail(fmt::format("{} overlaps {}", slice, other));
      }
      taken.push_back(slice);
      settings.slices[link].push_back(slice);
    }
  }
  if (settings.is_switched() || settings.slices.contains(settings.mgmt)) return;
  const Prefix management = settings.management_slices().front();
  for (const Prefix& slice : taken) {
    if (slice.overlaps(management)) {
      value.fail(fmt::format("{} overlaps the management slice {}", slice, management),
                 "give the management link a slice here too");
    }
  }
}

void read_forwarding(const Value& root, Settings& settings) {
  if (auto value = root.find("allow_port_forwarding"))
    settings.allow_port_forwarding = value->boolean();
  if (auto value = root.find("ext_net_if"); value && !value->text().empty()) {
    settings.ext_net_if = value->link_name();
    if (owns(settings, settings.ext_net_if)) {
      value->fail(settings.ext_net_if + " is one of the pod's own links",
                  "name the link to your site's network");
    }
  }
  if (auto value = root.find("forward_from")) {
    for (const Value& item : value->items())
      settings.forward_from.push_back(item.prefix().network());
    // An empty list could mean everyone or no one, and the wrong guess opens the BMCs.
    if (settings.forward_from.empty())
      value->fail("the list is empty", "list the sources to allow, or remove the key to allow all");
  }
  if (auto value = root.find("forward_base_port")) {
    settings.forward_base_port = value->integer(1, 65536 - settings.unit_count());
    for (const int port : {gateway_web_port, gateway_envoy_port}) {
      const int offset = port - settings.forward_base_port;
      if (!settings.is_switched() && offset >= 0 && offset < settings.unit_count()) {
        value->fail(fmt::format("unit {} would get port {}, which leads to the master gateway",
                                offset + 1, port));
      }
    }
  }
}

void read_ntp_servers(const Value& root, Settings& settings) {
  const auto slices = settings.management_slices();
  for (const Value& item : root.items("ntp_servers")) {
    const Ipv4 server = item.address();
    if (std::ranges::none_of(slices, [&](const Prefix& s) { return s.contains_host(server); })) {
      item.fail(fmt::format("machines have no router, so they cannot reach {}", server),
                fmt::format("run an NTP server on this host and give {}", slices[0].address));
    }
    settings.ntp_servers.push_back(server);
    if (settings.ntp_servers.size() > max_ntp_servers)
      item.fail(fmt::format("the limit is {} servers", max_ntp_servers));
  }
}

/// What no two pins may share. Each starts with its kind, so that a serial never equals a link.
std::vector<std::string> claims_of(const Pin& pin) {
  auto claims = transformed(pin.macs(), [](const Mac& mac) { return "MAC " + mac.str(); });
  if (!pin.serial.empty()) claims.push_back("serial " + lower_case(pin.serial));
  if (!pin.link.empty()) claims.push_back("link " + pin.link);
  return claims;
}

void read_pins(const Value& root, Settings& settings) {
  std::set<int> numbers;
  std::map<std::string, int> owners;
  for (const Value& item : root.items("units")) {
    const Pin pin = read_pin(item);
    if (settings.is_switched() && !pin.link.empty())
      item.at("link").fail("the machines of a switched pod share one link", "remove this key");
    if (!settings.is_switched() && pin.rnic_mac)
      item.at("rnic_mac").fail("in Direct Attach an RNIC is known by its cable", R"(give "link")");
    if (settings.is_switched() && pin.unit > settings.count)
      item.at("unit").fail(fmt::format("\"count\" is {}", settings.count),
                           "correct one of the two");
    if (!pin.link.empty() && !contains(settings.rnic, pin.link))
      item.at("link").fail(pin.link + " is not in \"rnic\"");
    if (!numbers.insert(pin.unit).second)
      item.fail(fmt::format("unit {} is given twice", pin.unit));
    for (const std::string& claim : claims_of(pin)) {
      if (const int owner = owners.emplace(claim, pin.unit).first->second; owner != pin.unit)
        item.fail(fmt::format("a serial, MAC or link here is also unit {}'s", owner));
    }
    settings.units.push_back(pin);
  }
}

}  // namespace

std::vector<Mac> Pin::macs() const {
  std::vector<Mac> all;
  for (const auto& mac : {bmc_mac, gateway_mac, rnic_mac}) {
    if (mac) all.push_back(*mac);
  }
  return all;
}

void Pin::fill_from(const Pin& other) {
  if (!rnic_mac) rnic_mac = other.rnic_mac;
  if (serial.empty()) serial = other.serial;
  if (!bmc_mac) bmc_mac = other.bmc_mac;
  if (!gateway_mac) gateway_mac = other.gateway_mac;
  if (link.empty()) link = other.link;
}

void Pin::yield_to(const Pin& other) {
  if (lower_case(serial) == lower_case(other.serial)) serial.clear();
  if (link == other.link) link.clear();
  for (auto* mac : {&bmc_mac, &gateway_mac, &rnic_mac}) {
    if (*mac == other.bmc_mac || *mac == other.gateway_mac || *mac == other.rnic_mac) mac->reset();
  }
}

api::LinkRole Settings::link_of(const FixedHost& host) const {
  const auto has_it = [&](const Prefix& slice) { return slice.contains(host.address); };
  return std::ranges::any_of(slices.at(rnic.front()), has_it) ? api::LinkRole::rdma
                                                              : api::LinkRole::management;
}

std::vector<Prefix> Settings::management_slices() const {
  if (const auto* given = find_value(slices, mgmt)) return *given;
  return {{subnet.first() + 1, subnet.length + 1}};
}

Prefix rdma_half(const Prefix& subnet) {
  return Prefix{subnet.last(), subnet.length + 1}.network();
}

size_t subnet_capacity(const Prefix& subnet) {
  return rdma_half(subnet).size() / Prefix{{}, narrowest_rdma_slice}.size();
}

bool is_serial_text(std::string_view text) { return !text.empty() && printable(text, 64) == text; }

Pin read_pin(const Value& value) {
  value.allow_keys({"unit", "serial", "bmc_mac", "gateway_mac", "rnic_mac", "link"});
  Pin pin{.unit = value.at("unit").integer(1, max_units)};
  if (auto serial = value.find("serial")) {
    pin.serial = serial->text();
    if (!is_serial_text(pin.serial)) serial->fail("expected a serial such as \"8204721-0071\"");
  }
  if (auto mac = value.find("bmc_mac")) pin.bmc_mac = mac->mac();
  if (auto mac = value.find("gateway_mac")) {
    pin.gateway_mac = mac->mac();
    if (pin.gateway_mac == pin.bmc_mac) mac->fail("this is the same as \"bmc_mac\"");
  }
  if (auto mac = value.find("rnic_mac")) {
    if (contains(pin.macs(), mac->mac())) mac->fail("this is the same as another MAC of the unit");
    pin.rnic_mac = mac->mac();
  }
  if (auto link = value.find("link")) pin.link = link->link_name();
  return pin;
}

Settings parse_settings(const std::string& file_name, std::string_view bytes) {
  const Document document(file_name, bytes);
  const Value root = document.root();
  root.allow_keys({"count",
                   "subnet",
                   "mgmt",
                   "rnic",
                   "allow_port_forwarding",
                   "ext_net_if",
                   "forward_from",
                   "forward_base_port",
                   "master_unit",
                   "rdma_mtu",
                   "ntp_servers",
                   "metrics_listen",
                   "units",
                   "slices",
                   "fabric",
                   "role",
                   "addresses",
                   "hosts",
                   "dhcp_options",
                   "racks_out_of_reach",
                   "ignored_sensors",
                   "$schema"});
  Settings settings;
  read_fabric(root, settings);
  if (auto value = root.find("metrics_listen")) settings.metrics_listen = value->endpoint();
  if (!settings.has_pod()) return settings;
  read_links(root, settings);
  if (!settings.is_switched()) read_subnet(root, settings);
  if (auto value = root.find("slices")) read_slices(*value, settings);
  read_pins(root, settings);
  if (settings.is_switched()) read_address_scheme(root, settings);
  read_forwarding(root, settings);
  read_ntp_servers(root, settings);
  if (auto value = root.find("master_unit"))
    settings.master_unit = value->integer(1, max_direct_units);
  if (auto value = root.find("rdma_mtu")) settings.rdma_mtu = value->integer(1280, 9216);
  settings.ignored_sensors = transformed(root.items("ignored_sensors"), read_ignored_sensor);
  return settings;
}

Settings settings_from(const Json& answers) try {
  return parse_settings("", to_text(answers));
} catch (const Error& error) {
  const std::string cause = error.what();
  throw Error(ErrorKind::invalid_argument, cause.substr(cause.find(": ") + 2),
              error.fix() == "correct the file" ? "give another value" : error.fix());
}

Settings load_settings(const std::string& path) {
  const std::string fix = "it must be a readable file that names the links, such as " +
                          std::string(R"({"mgmt": "eno1", "rnic": ["enp129s0f0"]})");
  const auto bytes = read_typed_file(path, fix);
  if (!bytes) throw Error(ErrorKind::bad_settings, path + " does not exist", fix);
  return parse_settings(path, *bytes);
}

std::vector<PortForward> port_forwards(const Settings& settings, const std::vector<int>& units) {
  constexpr uint16_t https_port = 443;
  std::vector<PortForward> forwards;
  for (const int unit : units) {
    int port = settings.forward_base_port + unit - 1;
    // A switched pod's server runs V-IPU itself, so the units' ports step over V-IPU's.
    for (const int taken : {controller_port, gateway_web_port, gateway_envoy_port}) {
      if (settings.is_switched() && settings.forward_base_port <= taken && taken <= port) ++port;
    }
    if (port > UINT16_MAX) continue;
    forwards.push_back({static_cast<uint16_t>(port), unit, api::Service::bmc, https_port});
  }
  if (settings.fabric != api::FabricKind::direct) return forwards;
  const int master = settings.master_unit;
  forwards.push_back({gateway_web_port, master, api::Service::web, gateway_web_port});
  forwards.push_back({gateway_envoy_port, master, api::Service::envoy, gateway_envoy_port});
  return forwards;
}

}  // namespace gcipu
