#include "common/base/containers.hpp"
#include "common/files/peek.hpp"
#include "common/text/text.hpp"
#include "ctl/host/import/dnsmasq_syntax.hpp"

namespace gcipu::dnsmasq {
namespace {

bool is_lease_time(const std::string& field) {
  return field == "infinite" ||
         parse_integer(field.substr(0, field.find_last_not_of("smhdwSMHDW") + 1));
}

/// A client is sent its name without the domain.
std::string short_name(const std::string& name) { return name.substr(0, name.find('.')); }

void read_hardware(KnownHost& host, std::string field) {
  // The kind of network may come first, and Ethernet's is 1.
  const size_t dash = field.find(':') == std::string::npos ? std::string::npos : field.find('-');
  const bool is_ethernet = dash == std::string::npos || parse_integer(field.substr(0, dash)) == 1;
  field.erase(0, dash + 1);
  constexpr int colons_in_mac = 5;
  if (!is_ethernet || field.find('*') != std::string::npos ||
      std::ranges::count(field, ':') > colons_in_mac) {
    host.is_vague = true;
  } else {
    host.macs.push_back(read_server_mac(host.line, field));
  }
}

}  // namespace

KnownHost read_host(const SourceLine& line, const Fields& fields) {
  KnownHost host{.line = line, .sets = fields.sets, .needs = fields.needs};
  std::optional<std::string> id;
  for (const std::string& field : fields.plain) {
    if (field == "id:*" || field.starts_with('[') || is_lease_time(field)) continue;
    if (field == "ignore") {
      host.is_ignored = true;
    } else if (lower_case(field).starts_with("id:")) {
      id = field.substr(3);
    } else if (is_dotted(field)) {
      host.address = read_address(line, field);
    } else if (field.find(':') != std::string::npos || (field.size() == 17 && Mac::parse(field))) {
      read_hardware(host, field);
    } else {
      host.name = short_name(field);
    }
  }
  if (!id || !host.macs.empty()) return host;
  const auto mac = mac_in_client_id(parse_hex_bytes(*id).value_or(OptionValue()));
  if (mac) host.macs.push_back(*mac);
  host.is_vague = host.is_vague || !mac;
  return host;
}

void read_ethers(std::vector<KnownHost>& hosts, Sources& sources) {
  constexpr const char* path = "/etc/ethers";
  // A name, an address and a MAC never look alike, so one index serves them all.
  std::map<std::string, size_t> index;
  for (size_t i = 0; i < hosts.size(); ++i) {
    if (!hosts[i].name.empty()) index[lower_case(hosts[i].name)] = i;
    if (hosts[i].address) index[hosts[i].address->str()] = i;
    if (hosts[i].macs.size() == 1) index[hosts[i].macs[0].str()] = i;
  }
  for_each_line(path, sources.database(path).value_or(""), [&](const SourceLine& line, auto) {
    const std::vector<std::string> words = words_in(line.text);
    // A + stands for the entries of NIS, which dnsmasq does not read.
    if (words.size() < 2 || words[0].starts_with('+')) return;
    const Mac mac = read_server_mac(line, words[0]);
    const size_t* known = find_value(index, lower_case(words[1]));
    if (known == nullptr) known = find_value(index, mac.str());
    require_room(line, hosts.size(), "hosts");
    KnownHost& host = known != nullptr ? hosts[*known] : hosts.emplace_back(KnownHost{line});
    if (!contains(host.macs, mac)) host.macs.push_back(mac);
    if (is_dotted(words[1])) {
      host.address = read_address(line, words[1]);
    } else {
      host.name = short_name(words[1]);
    }
  });
}

NameFinder::NameFinder(std::vector<KnownHost>& hosts) {
  for (KnownHost& host : hosts) {
    if (!host.address && !host.name.empty()) lacking_address_.emplace(lower_case(host.name), &host);
    if (host.address && host.name.empty()) lacking_name_.emplace(*host.address, &host);
  }
}

void NameFinder::note(Ipv4 address, const std::string& name) {
  while (const auto found = lacking_address_.extract(lower_case(name)))
    found.mapped()->address = address;
  while (const auto found = lacking_name_.extract(address)) found.mapped()->name = short_name(name);
}

void NameFinder::read(const std::string& path, std::string_view text) {
  constexpr size_t longest_line = 4096;
  for_each_line(path, text, [&](const SourceLine&, std::string_view content) {
    const auto address = Ipv4::parse(content.substr(0, content.find_first_of(" \t")));
    // Long lists of blocked names have the address 0.0.0.0.
    if (!address || address->is_zero()) return;
    const std::vector<std::string> words = words_in(content.substr(0, longest_line));
    for (size_t i = 1; i < words.size(); ++i) note(*address, words[i]);
  });
}

}  // namespace gcipu::dnsmasq
