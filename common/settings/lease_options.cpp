#include "common/settings/lease_options.hpp"

#include <fmt/ranges.h>

#include <charconv>
#include <climits>

#include "common/base/containers.hpp"
#include "common/net/wire.hpp"
#include "common/text/document.hpp"
#include "common/text/json.hpp"
#include "common/text/text.hpp"

namespace gcipu {
namespace {

// clang-format off
constexpr auto option_kinds = std::to_array<OptionKind>({
    {1, "subnet_mask", "I"}, {2, "time_offset", "4"}, {3, "routers", "I*"},
    {4, "time_servers", "I*"}, {5, "ien116_name_servers", "I*"}, {6, "domain_name_servers", "I*"},
    {7, "log_servers", "I*"}, {8, "cookie_servers", "I*"}, {9, "lpr_servers", "I*"},
    {12, "host_name", "t"}, {13, "boot_size", "2"}, {14, "merit_dump", "t"},
    {15, "domain_name", "t"}, {16, "swap_server", "I"}, {17, "root_path", "t"},
    {18, "extensions_path", "t"}, {19, "ip_forwarding", "1"}, {20, "non_local_source_routing", "1"},
    {21, "policy_filter", "I*"}, {22, "max_dgram_reassembly", "2"}, {23, "default_ip_ttl", "1"},
    {24, "path_mtu_aging_timeout", "4"}, {26, "interface_mtu", "2"}, {27, "all_subnets_local", "1"},
    {28, "broadcast_address", "I"}, {29, "perform_mask_discovery", "1"}, {30, "mask_supplier", "1"},
    {31, "router_discovery", "1"}, {32, "router_solicitation_address", "I"},
    {33, "static_routes", "I*"}, {34, "trailer_encapsulation", "1"}, {35, "arp_cache_timeout", "4"},
    {36, "ieee802_3_encapsulation", "1"}, {37, "default_tcp_ttl", "1"},
    {38, "tcp_keepalive_interval", "4"}, {39, "tcp_keepalive_garbage", "1"}, {40, "nis_domain", "t"},
    {41, "nis_servers", "I*"}, {42, "ntp_servers", "I*"}, {43, "vendor_encapsulated_options", "t"},
    {44, "netbios_name_servers", "I*"}, {45, "netbios_dd_server", "I*"},
    {46, "netbios_node_type", "1"}, {47, "netbios_scope", "t"}, {48, "font_servers", "I*"},
    {49, "x_display_manager", "I*"}, {51, "dhcp_lease_time", "4"},
    {54, "dhcp_server_identifier", "I"}, {55, "dhcp_parameter_request_list", "1*"},
    {57, "dhcp_max_message_size", "2"}, {58, "dhcp_renewal_time", "4"},
    {59, "dhcp_rebinding_time", "4"}, {60, "vendor_class_identifier", "t"},
    {61, "dhcp_client_identifier", "t"}, {64, "nisplus_domain", "t"}, {65, "nisplus_servers", "I*"},
    {66, "tftp_server_name", "t"}, {67, "bootfile_name", "t"}, {69, "smtp_server", "I*"},
    {70, "pop_server", "I*"}, {71, "nntp_server", "I*"}, {72, "www_server", "I*"},
    {100, "pcode", "t"}, {101, "tcode", "t"}, {114, "default_url", "t"}, {119, "domain_search", "D"},
    {150, "tftp_server_address", "I*"}, {256, "next_server", "I"}, {257, "filename", "t"},
    {258, "server_name", "t"}});
// clang-format on

size_t number_size(std::string_view format) { return static_cast<size_t>(format.front() - '0'); }

OptionValue read_named_option(const Value& given, std::string_view format) {
  OptionValue value;
  for (const Value& item : given.items()) {
    if (!value.empty() && format != "D" && !format.ends_with('*')) given.fail("give one value");
    if (format.front() == 'I') {
      wire::put32(value, item.address().value);
    } else if (format == "t") {
      append(value, item.exact_text());
    } else if (format == "D") {
      if (!put_domain(value, item.text())) item.fail("expected a domain, such as example.org");
    } else {
      const size_t size = number_size(format);
      put_number(value,
                 size == 4 ? item.integer(INT_MIN, INT_MAX) : item.integer(0, (1 << 8 * size) - 1),
                 size);
    }
  }
  return value;
}

bool is_plain_text(const std::string& text) { return printable(text, text.size()) == text; }

/// Returns null if the bytes are not a plain list of domains.
Json domains_json(const OptionValue& value) {
  Json names;
  std::vector<std::string> labels;
  OptionValue again;
  for (auto at = value.begin(); at != value.end() && *at < value.end() - at; at += 1 + *at) {
    if (*at != 0) {
      labels.emplace_back(at + 1, at + 1 + *at);
      continue;
    }
    const std::string name = join(std::exchange(labels, {}), ".");
    put_domain(again, name);
    names.push_back(name);
  }
  return again == value ? names : Json();
}

/// Returns null if the bytes do not have the option's usual form.
Json named_option_json(const OptionValue& value, std::string_view format) {
  if (format == "D") return domains_json(value);
  if (format == "t") {
    const std::string text(value.begin(), value.end());
    return is_plain_text(text) ? Json(text) : Json();
  }
  const size_t size = format.front() == 'I' ? 4 : number_size(format);
  if (format.ends_with('*') ? value.size() % size != 0 : value.size() != size) return {};
  Json items = format.front() == 'I' ? Json(addresses_in(value))
               : size == 4           ? Json::array({static_cast<int32_t>(wire::u32(value, 0))})
               : size == 2           ? Json::array({wire::u16(value, 0)})
                                     : Json(value);
  if (format.ends_with('*')) return items;
  return items.front();
}

}  // namespace

const OptionKind* option_named(std::string_view name) {
  std::string ours = lower_case(name);
  std::ranges::replace(ours, '-', '_');
  return find_by(option_kinds, &OptionKind::name, ours);
}

const OptionKind* option_numbered(int code) {
  return find_by(option_kinds, &OptionKind::code, code);
}

std::string option_name(int code) {
  const OptionKind* kind = option_numbered(code);
  return kind != nullptr ? std::string(kind->name) : std::to_string(code);
}

bool is_protocol_option(int code) {
  return contains(std::array{0, 50, 51, 52, 53, 54, 56, 57, 58, 59, 61, 80, 82, 255}, code);
}

std::string fault_in(const LeaseOptions& options) {
  // The two names have a field of their own, and end with a zero there.
  constexpr size_t most_in_file = 127;
  constexpr size_t most_in_name = 63;
  size_t bytes = 0;
  for (const auto& [code, value] : options) {
    bytes += value.size();
    const bool is_address = code == option_code::mask || code == option_code::next_server;
    if ((is_address && value.size() != 4) ||
        (code == option_code::boot_file && value.size() > most_in_file) ||
        (code == option_code::server_name && value.size() > most_in_name))
      return fmt::format("{} cannot have {} bytes", option_name(code), value.size());
  }
  if (options.size() <= max_lease_options && bytes <= max_lease_option_bytes) return {};
  return fmt::format("the limit is {} options for a lease, of {} bytes in all", max_lease_options,
                     max_lease_option_bytes);
}

void put_number(OptionValue& value, int64_t number, size_t bytes) {
  while (bytes-- > 0) value.push_back(static_cast<uint8_t>(number >> 8 * bytes));
}

bool put_domain(OptionValue& value, std::string_view name) {
  constexpr size_t longest_label = 63;
  if (name.ends_with('.')) name.remove_suffix(1);
  for (const std::string& label : split(name, '.')) {
    if (label.empty() || label.size() > longest_label || !is_plain_text(label) ||
        label.find(' ') != std::string::npos)
      return false;
    value.push_back(static_cast<uint8_t>(label.size()));
    append(value, label);
  }
  value.push_back(0);
  return true;
}

std::optional<OptionValue> parse_hex_bytes(std::string_view text) {
  if (text.size() > 3 * max_lease_option_bytes) return std::nullopt;
  OptionValue value;
  for (const std::string& digits : split(text, ':')) {
    const char* end = digits.data() + digits.size();
    if (digits.empty() || digits.size() > 2 ||
        std::from_chars(digits.data(), end, value.emplace_back(), 16).ptr != end)
      return std::nullopt;
  }
  return value;
}

OptionValue value_of(const std::vector<Ipv4>& addresses) {
  OptionValue value;
  for (const Ipv4 address : addresses) wire::put32(value, address.value);
  return value;
}

std::vector<Ipv4> addresses_in(const OptionValue& value) {
  std::vector<Ipv4> addresses;
  for (size_t at = 0; at + 4 <= value.size(); at += 4)
    addresses.push_back(wire::address(value, at));
  return addresses;
}

void overlay(LeaseOptions& options, const LeaseOptions& more) {
  for (const auto& [code, value] : more) options[code] = value;
}

LeaseOptions read_lease_options(const Value& object, std::string_view other_key) {
  LeaseOptions options;
  for (const auto& [key, given] : object.members()) {
    if (lower_case(key) == other_key || !object.find(lower_case(key))) continue;
    const OptionKind* kind = option_named(key);
    const int64_t number = kind != nullptr ? kind->code : parse_integer(key).value_or(0);
    if (number < 1 || number > option_code::server_name) {
      const auto names = transformed(option_kinds, [](auto& one) { return std::string(one.name); });
      given.fail(fmt::format("unknown option; the nearest is \"{}\"", nearest_word(key, names)),
                 "give an option's name, or its number with bytes such as \"01:ff\"");
    }
    const auto code = static_cast<int>(number);
    if (is_protocol_option(code)) given.fail("the daemon sets this option itself", "remove it");
    const auto value =
        kind != nullptr ? read_named_option(given, kind->format) : parse_hex_bytes(given.text());
    if (!value) given.fail("expected bytes such as \"01:ff\"");
    if (value->empty()) given.fail("the value is empty", "give one, or remove the key");
    if (!options.emplace(code, *value).second) given.fail("this option is given twice");
  }
  if (const std::string fault = fault_in(options); !fault.empty()) object.fail(fault);
  return options;
}

Json options_json(const LeaseOptions& options) {
  Json object = Json::object();
  for (const auto& [code, value] : options) {
    const OptionKind* kind = option_numbered(code);
    const Json named = kind != nullptr ? named_option_json(value, kind->format) : Json();
    if (named.is_null()) {
      object[std::to_string(code)] = fmt::format("{:02x}", fmt::join(value, ":"));
    } else {
      object[option_name(code)] = named;
    }
  }
  return object;
}

}  // namespace gcipu
