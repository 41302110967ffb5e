#include "ctl/host/import/inventory.hpp"

#include <netdb.h>

#include <bit>
#include <filesystem>
#include <set>

#include "common/base/containers.hpp"
#include "common/files/files.hpp"
#include "common/files/peek.hpp"
#include "common/net/wire.hpp"
#include "common/text/json_scan.hpp"
#include "common/text/text.hpp"

namespace gcipu {
namespace {

constexpr const char* formats_fix =
    "give a dhcpd.conf, a dnsmasq.conf, or a CSV whose first row is like "
    "unit,serial,bmc_mac,gateway_mac";

bool is_dhcpd_line(std::string_view line) {
  constexpr std::array keywords{"host",   "group",          "subnet", "include",
                                "option", "shared-network", "lease",  "lease-file-name"};
  return contains(keywords, line.substr(0, line.find_first_of(" \t{\"")));
}

bool is_dnsmasq_line(const std::string& line) {
  const size_t equals = line.find('=');
  if (equals != std::string::npos && line.find_first_of("{;") > equals &&
      (line.starts_with("dhcp-") || line.starts_with("conf-")))
    return true;
  // A line of a dhcp-hostsfile has no key.
  const std::vector<std::string> fields = split(line, ',');
  return std::ranges::any_of(fields, [](auto& f) { return Mac::parse(f).has_value(); }) &&
         std::ranges::any_of(fields, [](auto& f) { return Ipv4::parse(f).has_value(); });
}

}  // namespace

std::string SourceLine::str() const { return fmt::format("{}:{}", printable(file, 400), number); }

void SourceLine::fail(const std::string& cause, const std::string& fix) const {
  throw Error(ErrorKind::bad_settings, fmt::format("{}: {}", str(), cause), fix);
}

void Inventory::pass_over(const SourceLine& line, std::string_view reason, Loss loss) {
  auto& [count, surplus_at] = tallies[loss];
  if (++count <= max_unused_lines + 1) {
    surplus_at = unused.size();
    unused.push_back({line, std::string(reason), loss});
  } else {
    unused[surplus_at].reason =
        fmt::format("it is the first of {} more, which are not listed", count - max_unused_lines);
  }
}

void Inventory::add_lease(FixedLease lease) {
  require_room(lease.line, leases.size() + roamers.size(), "hosts");
  if (const std::string fault = fault_in(lease.options); !fault.empty()) lease.line.fail(fault);
  (lease.address.is_zero() ? roamers : leases).push_back(std::move(lease));
}

void Inventory::add_range(ServedRange range) {
  require_room(range.line, ranges.size(), "ranges");
  if (const std::string fault = fault_in(range.options); !fault.empty()) range.line.fail(fault);
  ranges.push_back(std::move(range));
}

void Inventory::add_lasting_leases(const std::map<Ipv4, FixedLease>& lasting) {
  std::set<Mac> macs;
  std::set<Ipv4> addresses;
  for (const FixedLease& lease : leases) {
    macs.insert(lease.mac);
    addresses.insert(lease.address);
  }
  for (const auto& entry : lasting) {
    FixedLease lease = entry.second;
    if (macs.contains(lease.mac) || addresses.contains(lease.address)) continue;
    const ServedRange* range =
        find_where(ranges, [&](auto& one) { return one.range.contains(lease.address); });
    if (range == nullptr) {
      pass_over(lease.line, "it is in no range");
      continue;
    }
    lease.options = range->options;
    macs.insert(lease.mac);
    add_lease(std::move(lease));
  }
}

std::optional<std::string> Sources::read(const std::string& path, size_t& used, size_t limit) {
  const auto bytes = path == "/dev/null" ? "" : bytes_of(path, limit);
  if (!bytes) return std::nullopt;
  used += bytes->size();
  if (++files_ > max_inventory_files || used > limit) {
    throw Error(
        fmt::format("the limit is {} files, and {} MiB in all", max_inventory_files, limit >> 20),
        "import only the files that describe the pod");
  }
  std::string text = to_plain_utf8(*bytes);
  if (text.find('\0') != std::string::npos)
    throw Error(printable(path, 400) +
                    " has a NUL byte, so it is neither UTF-8 nor UTF-16 with a byte-order mark",
                "if it is a spreadsheet, save it as CSV; otherwise, save it as UTF-8");
  return text;
}

std::string Sources::text_of(const std::string& path, const SourceLine* from) try {
  if (auto text = read(path, bytes_, max_inventory_bytes)) return std::move(*text);
  throw Error(ErrorKind::not_found, printable(path, 400) + " does not exist", "check the path");
} catch (const Error& error) {
  if (from == nullptr) throw;
  from->fail(error.what(), error.fix().empty() ? "run this with sudo, or correct it" : error.fix());
}

std::optional<std::string> Sources::database(const std::string& path) try {
  return read(path, database_bytes_, max_database_bytes);
} catch (const Error& error) {
  throw Error(error.what(),
              "run this with sudo; if it holds leases, restart its server, which writes it anew");
}

std::optional<std::string> Sources::bytes_of(const std::string& path, size_t limit) const {
  return read_file(path, limit);
}

std::vector<Ipv4> Sources::resolve(const SourceLine& line, const std::string& name) {
  constexpr std::chrono::seconds limit(30);
  if (const auto* known = find_value(names_, name)) return *known;
  require_room(line, names_.size(), "names");
  if (resolving_ > limit) {
    line.fail(fmt::format("looking up names has taken more than {} s", limit.count()),
              "mend this host's DNS, or put the names in /etc/hosts");
  }
  const Time start = Clock::now();
  names_[name] = look_up(name);
  resolving_ += Clock::now() - start;
  return names_[name];
}

std::vector<Ipv4> Sources::look_up(const std::string& name) const {
  const addrinfo wanted{.ai_family = AF_INET, .ai_socktype = SOCK_DGRAM};
  addrinfo* found = nullptr;
  std::vector<Ipv4> addresses;
  if (getaddrinfo(name.c_str(), nullptr, &wanted, &found) != 0) return addresses;
  for (const addrinfo* one = found; one != nullptr; one = one->ai_next) {
    const Ipv4 address{ntohl(reinterpret_cast<const sockaddr_in*>(one->ai_addr)->sin_addr.s_addr)};
    if (!contains(addresses, address)) addresses.push_back(address);
  }
  freeaddrinfo(found);
  return addresses;
}

std::optional<std::vector<std::string>> Sources::files_in(const std::string& path) const {
  if (!exists(path + "/.")) return std::nullopt;
  const auto paths = transformed(names_in(path), [&](auto& name) { return path + "/" + name; });
  return filtered(paths, [](const std::string& entry) { return !exists(entry + "/."); });
}

void for_each_line(const std::string& path, std::string_view text,
                   const std::function<void(const SourceLine&, std::string_view)>& visit) {
  SourceLine line{path};
  while (!text.empty()) {
    const std::string_view whole = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(whole.size() + 1, text.size()));
    ++line.number;
    // A # starts a comment only at the start of a word, and outside quotes.
    size_t end = 0;
    for (bool is_quoting = false; end < whole.size(); ++end) {
      is_quoting ^= whole[end] == '"';
      const bool starts_word = end == 0 || whole[end - 1] == ' ' || whole[end - 1] == '\t';
      if (whole[end] == '#' && starts_word && !is_quoting) break;
    }
    const std::string_view content = trim(whole.substr(0, end));
    if (content.empty()) continue;
    line.text = excerpt(content);
    visit(line, content);
  }
}

void require_room(const SourceLine& line, size_t count, const char* what, size_t limit) {
  if (count >= limit)
    line.fail(fmt::format("the limit is {} {}", limit, what), "import only what describes the pod");
}

std::string path_beside(const SourceLine& line, const std::string& path) {
  return (std::filesystem::path(line.file).parent_path() / path).lexically_normal();
}

Mac read_server_mac(const SourceLine& line, const std::string& text) {
  std::vector<std::string> bytes = split(excerpt(text), ':');
  for (std::string& byte : bytes) {
    if (byte.size() == 1) byte.insert(0, "0");
  }
  const auto mac = Mac::parse(join(bytes, ":"));
  if (!mac || !mac->is_unicast()) {
    line.fail(fmt::format("\"{}\" is not a device's MAC", printable(text)),
              "write it like 70:69:79:20:01:a4");
  }
  return *mac;
}

Ipv4 read_address(const SourceLine& line, const std::string& text) {
  const auto address = Ipv4::parse(text);
  if (!address) line.fail(fmt::format("\"{}\" is not an IPv4 address", printable(text)));
  return *address;
}

Range read_range(const SourceLine& line, const std::string& first, const std::string& last) {
  const Ipv4 one = read_address(line, first);
  const Ipv4 other = read_address(line, last);
  return {std::min(one, other), std::max(one, other)};
}

Prefix read_subnet(const SourceLine& line, const std::string& address, const std::string& mask) {
  const int length = std::countl_one(read_address(line, mask).value);
  return Prefix{read_address(line, address), length}.network();
}

std::optional<Mac> mac_in_client_id(const OptionValue& id) {
  if (id.size() != 1 + sizeof(Mac) || id.front() != 1) return std::nullopt;
  const Mac mac = wire::mac(id, 1);
  return mac.is_unicast() ? std::optional(mac) : std::nullopt;
}

Inventory read_inventory(const std::string& path, Sources& sources) {
  const std::string text = sources.text_of(path);
  if (auto labels = read_labels_csv(path, text)) return std::move(*labels);
  std::optional<bool> is_dhcpds;
  for_each_line(path, text, [&](const SourceLine& line, std::string_view /*whole*/) {
    if (is_dhcpds) return;
    const std::string start = lower_case(line.text);
    if (is_dhcpd_line(start) || is_dnsmasq_line(start)) is_dhcpds = is_dhcpd_line(start);
  });
  if (is_dhcpds == true) return read_dhcpd_conf(path, text, sources);
  if (is_dhcpds == false) return read_dnsmasq_conf(path, text, sources);
  throw Error(ErrorKind::bad_settings,
              printable(path, 400) + (trim(text).empty() ? " is empty" : " names no machine"),
              formats_fix);
}

}  // namespace gcipu
