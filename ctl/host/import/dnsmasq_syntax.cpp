#include "ctl/host/import/dnsmasq_syntax.hpp"

#include <fnmatch.h>
#include <getopt.h>

#include "common/base/containers.hpp"
#include "common/text/text.hpp"
#include "ctl/base/system/process.hpp"

namespace gcipu::dnsmasq {
namespace {

constexpr size_t max_rules = 4096;
constexpr size_t max_comparisons = 20'000'000;

/// Returns 0 for a name that we do not know. Where dnsmasq's is not here, it is dhcpd's too.
int code_of(const std::string& field) {
  // clang-format off
  static const std::map<std::string, int> codes{
      {"netmask", 1}, {"router", 3}, {"dns-server", 6}, {"log-server", 7}, {"lpr-server", 9},
      {"boot-file-size", 13}, {"extension-path", 18}, {"ip-forward-enable", 19},
      {"max-datagram-reassembly", 22}, {"default-ttl", 23}, {"mtu", 26}, {"broadcast", 28},
      {"router-solicitation", 32}, {"static-route", 33}, {"arp-timeout", 35}, {"ethernet-encap", 36},
      {"tcp-ttl", 37}, {"tcp-keepalive", 38}, {"nis-server", 41}, {"ntp-server", 42},
      {"netbios-ns", 44}, {"netbios-dd", 45}, {"netbios-nodetype", 46}, {"x-windows-fs", 48},
      {"x-windows-dm", 49}, {"t1", 58}, {"t2", 59}, {"vendor-class", 60}, {"nis+-domain", 64},
      {"nis+-server", 65}, {"tftp-server", 66}, {"pop3-server", 70}, {"posix-timezone", 100},
      {"tzdb-timezone", 101}, {"classless-static-route", 121}, {"server-ip-address", 255}};
  // clang-format on
  if (!field.starts_with("option:"))
    return static_cast<int>(std::clamp<int64_t>(parse_integer(field).value_or(0), 0, UINT8_MAX));
  const std::string name = lower_case(field.substr(7));
  const OptionKind* kind = option_named(name);
  return kind != nullptr ? kind->code : value_or_empty(codes, name);
}

/// RFC 3442 writes a route's network as its length, and then only the bytes that matter.
std::optional<OptionValue> encode_addresses(const std::vector<std::string>& words) {
  OptionValue value;
  for (const std::string& word : words) {
    const auto prefix = Prefix::parse(word);
    if (!prefix) return std::nullopt;
    OptionValue bytes = value_of({prefix->address});
    if (word.find('/') != std::string::npos) {
      value.push_back(static_cast<uint8_t>(prefix->length));
      bytes.resize(static_cast<size_t>(prefix->length + 7) / 8);
    }
    append(value, bytes);
  }
  return value;
}

std::optional<OptionValue> encode_number(std::string word, std::string_view format) {
  const size_t suffix = std::string_view("bsi").find(word.back());
  if (suffix != std::string_view::npos) word.pop_back();
  const auto number = parse_integer(word);
  if (!number) return std::nullopt;
  size_t size = *number < 0 || *number > UINT16_MAX ? 4 : *number > UINT8_MAX ? 2 : 1;
  if (suffix != std::string_view::npos) size = size_t{1} << suffix;
  if (!format.empty()) size = static_cast<size_t>(format.front() - '0');
  OptionValue value;
  put_number(value, *number, size);
  return value;
}

/// dnsmasq goes by the look of a value, unless it knows the option's type.
std::optional<OptionValue> encode_value(int code, const Fields& fields) {
  constexpr int vendor_options = 43;
  constexpr int sip_servers = 120;
  const std::vector<std::string> words(fields.plain.begin() + 1, fields.plain.end());
  const OptionKind* kind = code == vendor_options ? nullptr : option_numbered(code);
  const std::string_view format = kind != nullptr ? kind->format : "";
  const std::string text = join(words, ",");
  OptionValue value;
  if (words.empty()) return value;
  if (format.starts_with('I')) return encode_addresses(words);
  if (format == "D") {
    const bool is_valid = std::ranges::all_of(words, [&](auto& w) { return put_domain(value, w); });
    return is_valid ? std::optional(value) : std::nullopt;
  }
  if (code == sip_servers) return std::nullopt;
  if (format != "t" && !fields.has_quotes) {
    if (text.find(':') != std::string::npos && parse_hex_bytes(text)) return parse_hex_bytes(text);
    if (auto addresses = encode_addresses(words)) return addresses;
    if (auto number = encode_number(text, format)) return number;
    if (!format.empty()) return std::nullopt;
  }
  return OptionValue(text.begin(), text.end());
}

/// Whether a MAC fits a pattern such as 70:69:79:*:*:*.
bool fits(const std::string& pattern, const Mac& mac) {
  const auto bytes = split(pattern.starts_with("01-") ? pattern.substr(3) : pattern, ':');
  return std::ranges::equal(bytes, mac.bytes, [](const std::string& digits, uint8_t byte) {
    return digits == "*" || parse_hex_bytes(digits) == OptionValue{byte};
  });
}

}  // namespace

Fields::Fields(std::string_view value) {
  std::vector<std::string> parts(1);
  bool is_quoting = false;
  for (size_t i = 0; i < value.size(); ++i) {
    if (value[i] == '"') {
      is_quoting = !is_quoting;
      has_quotes = true;
    } else if (value[i] == ',' && !is_quoting) {
      parts.emplace_back();
    } else {
      if (is_quoting && (value.substr(i, 2) == "\\\"" || value.substr(i, 2) == "\\\\")) ++i;
      parts.back() += value[i];
    }
  }
  for (const std::string& part : parts) {
    const std::string field(trim(part));
    if (field.starts_with("set:") || field.starts_with("net:")) {
      sets.insert(field.substr(4));
    } else if (field.starts_with("tag:")) {
      needs.insert(field.substr(4));
    } else if (!field.empty()) {
      plain.push_back(field);
    }
  }
}

bool is_dotted(const std::string& field) {
  return field.find('.') != std::string::npos &&
         field.find_first_not_of("0123456789.") == std::string::npos;
}

std::vector<std::string> as_settings(std::vector<std::string> arguments) {
  // Only the settings that bear on DHCP are here. A number stands for one that has no letter.
  // clang-format off
  constexpr auto known = std::to_array<option>({
      {"conf-file", 2, nullptr, 'C'}, {"conf-dir", 1, nullptr, '7'}, {"port", 1, nullptr, 'p'},
      {"dhcp-range", 1, nullptr, 'F'}, {"dhcp-host", 1, nullptr, 'G'}, {"domain", 1, nullptr, 's'},
      {"dhcp-option", 1, nullptr, 'O'}, {"dhcp-boot", 1, nullptr, 'M'},
      {"read-ethers", 0, nullptr, 'Z'}, {"no-hosts", 0, nullptr, 'h'},
      {"addn-hosts", 1, nullptr, 'H'}, {"dhcp-leasefile", 2, nullptr, 'l'},
      {"leasefile-ro", 0, nullptr, '9'}, {"dhcp-ignore", 1, nullptr, 'J'},
      {"dhcp-mac", 1, nullptr, '4'}, {"dhcp-vendorclass", 1, nullptr, 'U'},
      {"dhcp-userclass", 1, nullptr, 'j'}, {"bootp-dynamic", 2, nullptr, '3'},
      {"dhcp-script", 1, nullptr, '6'}, {"dhcp-hostsfile", 1, nullptr, 256},
      {"dhcp-hostsdir", 1, nullptr, 257}, {"dhcp-optsfile", 1, nullptr, 258},
      {"dhcp-optsdir", 1, nullptr, 259}, {"dhcp-option-force", 1, nullptr, 260},
      {"hostsdir", 1, nullptr, 261}, {"host-record", 1, nullptr, 262}, {"tag-if", 1, nullptr, 263},
      {"dhcp-match", 1, nullptr, 264}, {"dhcp-name-match", 1, nullptr, 265},
      {"dhcp-circuitid", 1, nullptr, 266}, {"dhcp-remoteid", 1, nullptr, 267},
      {"dhcp-subscrid", 1, nullptr, 268}, {"dhcp-relay", 1, nullptr, 269},
      {"enable-tftp", 2, nullptr, 270}, {"pxe-service", 1, nullptr, 271},
      {"conf-script", 1, nullptr, 272}, {"shared-network", 1, nullptr, 273},
      {"enable-ra", 0, nullptr, 274}, {"dhcp-luascript", 1, nullptr, 275}, {}});
  // clang-format on
  constexpr const char* letters =
      "-9Zhr:m:p:c:l:s:i:t:u:g:a:x:S:C:A:T:H:Q:I:B:F:G:O:M:X:V:U:j:P:J:"
      "W:Y:2:4:6:7:8:0:3:";
  std::vector<char*> pointers = pointers_to(arguments);
  const auto count = static_cast<int>(arguments.size());
  std::vector<std::string> lines;
  optind = 0;
  opterr = 0;
  for (int id = 0;
       (id = getopt_long(count, pointers.data(), letters, known.data(), nullptr)) > 0;) {
    if (const option* setting = find_by(known, &option::val, id))
      lines.push_back(fmt::format("{}={}", setting->name, optarg != nullptr ? optarg : ""));
  }
  return lines;
}

bool OptionTable::read(const SourceLine& line, const std::string& key, Fields fields) {
  constexpr std::array by_request{"dhcp-vendorclass", "dhcp-userclass", "dhcp-match",
                                  "dhcp-name-match",  "dhcp-circuitid", "dhcp-remoteid",
                                  "dhcp-subscrid"};
  require_room(line, rules_.size() + tag_rules_.size() + mac_rules_.size(), "options and tags",
               max_rules);
  // An older form gives the tag without "set:".
  if ((key == "dhcp-mac" || contains(by_request, key)) && fields.sets.empty())
    fields.sets = {fields.at(0)};
  if (key == "dhcp-option" || key == "dhcp-option-force") {
    read_option(line, std::move(fields), key != "dhcp-option");
  } else if (key == "dhcp-boot") {
    read_boot(line, fields);
  } else if (key == "tag-if") {
    tag_rules_.push_back(std::move(fields));
  } else if (key == "dhcp-mac" && !fields.plain.empty()) {
    mac_rules_.push_back(std::move(fields));
  } else if (contains(by_request, key)) {
    doubt(fields.sets);
    found_.pass_over(line, "the daemon has no such setting");
  } else {
    return false;
  }
  return true;
}

void OptionTable::read_option(const SourceLine& line, Fields fields, bool is_forced) {
  fields.needs.merge(fields.sets);
  // An older form gives the tags without "tag:".
  while (fields.plain.size() > 1 && !parse_integer(fields.at(0)) &&
         fields.at(0).find(':') == std::string::npos) {
    fields.needs.insert(fields.at(0));
    fields.plain.erase(fields.plain.begin());
  }
  int code = code_of(fields.at(0));
  if (code == UINT8_MAX) code = option_code::next_server;
  if (fields.at(0).starts_with("option6:") || (code != 0 && is_protocol_option(code)))
    return found_.pass_over(line, "the daemon has no such setting");
  const auto value = code == 0 ? std::nullopt : encode_value(code, fields);
  if (!value)
    return found_.pass_over(line, "we cannot work out this option's value", Loss::forbids_takeover);
  rules_.push_back({line, fields.needs, {{code, *value}}, is_forced});
  // These two also fill the message's own fields, for a client that does not ask for them.
  for (const auto& [name, field] : {std::pair{"bootfile_name", option_code::boot_file},
                                    std::pair{"tftp_server_name", option_code::server_name}}) {
    if (code == option_named(name)->code) rules_.back().options[field] = *value;
  }
}

void OptionTable::read_boot(const SourceLine& line, const Fields& fields) {
  const bool names_server = fields.plain.size() > 1 && !is_dotted(fields.at(1));
  const std::string server = fields.at(names_server ? 2 : 1);
  if (!server.empty() && !is_dotted(server))
    return found_.pass_over(line, "it gives its server by name", Loss::forbids_takeover);
  LeaseOptions options{
      {option_code::next_server, value_of({server.empty() ? Ipv4() : read_address(line, server)})}};
  append(options[option_code::boot_file], fields.at(0));
  if (names_server) append(options[option_code::server_name], fields.at(1));
  options[option_named("bootfile_name")->code] = options.at(option_code::boot_file);
  Tags needs = fields.needs;
  needs.insert(fields.sets.begin(), fields.sets.end());
  rules_.push_back({line, needs, options});
}

void OptionTable::settle(bool has_ranges) {
  for (const Fields& rule : mac_rules_) {
    if (has_ranges) doubt(rule.sets);
  }
  for (const Fields& rule : tag_rules_) {
    if (is_doubtful(rule.needs)) doubt(rule.sets);
  }
  std::erase_if(rules_, [&](const Rule& rule) {
    if (!is_doubtful(rule.needs)) return false;
    found_.pass_over(rule.line, "it depends on what a client sends", Loss::forbids_takeover);
    return true;
  });
}

bool OptionTable::is_doubtful(const Tags& needs) const {
  return std::ranges::any_of(needs, [&](const std::string& need) {
    const std::string tag = need.substr(need.starts_with('!') || need.starts_with('#') ? 1 : 0);
    const auto next = doubtful_.lower_bound(tag.substr(0, tag.find('*')));
    return next != doubtful_.end() && fnmatch(tag.c_str(), next->c_str(), 0) == 0;
  });
}

bool OptionTable::matches(const SourceLine& line, const Tags& needs, const Tags& tags) {
  comparisons_ += 1 + needs.size();
  require_room(line, comparisons_, "comparisons of a host with an option", max_comparisons);
  return std::ranges::all_of(needs, [&](const std::string& need) {
    const bool must_lack = need.starts_with('!') || need.starts_with('#');
    const std::string tag = need.substr(must_lack ? 1 : 0);
    const std::string start = tag.substr(0, tag.find('*'));
    const auto next = tags.lower_bound(start);
    const bool has_it =
        next != tags.end() && (tag == start ? *next == tag : next->starts_with(start));
    return has_it != must_lack;
  });
}

Tags OptionTable::all_tags(const SourceLine& line, Tags tags, const std::optional<Mac>& mac) {
  // A pattern costs about as much as this many tags.
  comparisons_ += 10 * mac_rules_.size();
  require_room(line, comparisons_, "comparisons of a host with an option", max_comparisons);
  for (const Fields& rule : mac_rules_) {
    if (mac && fits(rule.plain.back(), *mac)) tags.insert(rule.sets.begin(), rule.sets.end());
  }
  for (const Fields& rule : tag_rules_) {
    comparisons_ += rule.sets.size();
    if (matches(line, rule.needs, tags)) tags.insert(rule.sets.begin(), rule.sets.end());
  }
  return tags;
}

void OptionTable::apply(LeaseOptions& options, const SourceLine& line, const Tags& own,
                        const Tags& of_range, const std::optional<Mac>& mac) {
  Tags both = own;
  both.insert(of_range.begin(), of_range.end());
  both = all_tags(line, both, mac);
  const Tags alone = all_tags(line, own, mac);
  std::map<int, std::pair<int, Rule*>> best;
  for (Rule& rule : rules_) {
    if (!matches(line, rule.needs, both)) continue;
    const int rank = rule.needs.empty() ? 0 : matches(line, rule.needs, alone) ? 2 : 1;
    for (const auto& [code, value] : rule.options) {
      if (rank >= best[code].first) best[code] = {rank, &rule};
    }
  }
  for (const auto& [code, choice] : best) {
    Rule& rule = *choice.second;
    rule.is_used = true;
    options[code] = rule.options.at(code);
    if (options[code].empty()) {
      options.erase(code);
    } else if (rule.is_forced && code < UINT8_MAX) {
      options[option_code::unasked].push_back(static_cast<uint8_t>(code));
    }
  }
}

void OptionTable::list_unused() {
  for (const Rule& rule : rules_) {
    if (!rule.is_used) found_.pass_over(rule.line, "no client gets it");
  }
}

}  // namespace gcipu::dnsmasq
