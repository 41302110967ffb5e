#include "ctl/import/inventory.hpp"

#include <bit>
#include <filesystem>

#include "common/containers.hpp"
#include "common/files.hpp"
#include "common/json_scan.hpp"
#include "common/peek.hpp"
#include "common/text.hpp"

namespace gcipu {
namespace {

constexpr const char* formats_fix =
    "give a dhcpd.conf, a dnsmasq.conf, or a CSV whose first row is like "
    "unit,serial,bmc_mac,gateway_mac";

bool is_dhcpd_line(const std::string& line) {
  const std::vector<std::string> words = words_in(line);
  constexpr std::array keywords{"host", "group", "subnet", "include", "shared-network", "option"};
  return !words.empty() && contains(keywords, split(words.front(), '{').front());
}

bool is_dnsmasq_line(const std::string& line) {
  const std::string key(trim(split(line, '=').front()));
  if (key != line && (key.starts_with("dhcp-") || key.starts_with("conf-"))) return true;
  // A line of a dhcp-hostsfile has no key.
  const std::vector<std::string> fields = split(line, ',');
  return std::ranges::any_of(fields, [](auto& f) { return Mac::parse(f).has_value(); }) &&
         std::ranges::any_of(fields, [](auto& f) { return Ipv4::parse(f).has_value(); });
}

bool is_csv_heading(const std::string& line) {
  const auto has = [&](const char* word) { return line.find(word) != std::string::npos; };
  return (has("unit") || has("slot") || has("serial")) && (has("mac") || has("serial")) &&
         line.find_first_of("{=") == std::string::npos;
}

}  // namespace

std::string SourceLine::str() const { return fmt::format("{}:{}", printable(file, 400), number); }

void SourceLine::fail(const std::string& cause, const std::string& fix) const {
  throw Error(ErrorKind::bad_settings, fmt::format("{}: {}", str(), cause), fix);
}

std::string Sources::text_of(const std::string& path, const SourceLine* from) try {
  const std::string shown = printable(path, 400);
  if (contains(read_, path)) throw Error(shown + " is included twice", "include it once");
  read_.push_back(path);
  const auto bytes = bytes_of(path);
  if (!bytes) throw Error(ErrorKind::not_found, shown + " does not exist", "check the path");
  bytes_ += bytes->size();
  if (read_.size() > max_inventory_files || bytes_ > max_inventory_bytes) {
    throw Error(fmt::format("the limit is {} files, and {} MiB in all", max_inventory_files,
                            max_inventory_bytes >> 20),
                "import only the files that describe the pod");
  }
  std::string text = to_plain_utf8(*bytes);
  if (text.find('\0') != std::string::npos)
    throw Error(shown + " is not a text file", "if it is a spreadsheet, save it as CSV");
  return text;
} catch (const Error& error) {
  if (from == nullptr) throw;
  from->fail(error.what(), error.fix().empty() ? "run this with sudo, or correct it" : error.fix());
}

std::optional<std::string> Sources::bytes_of(const std::string& path) const {
  return read_file(path, max_inventory_bytes);
}

std::optional<std::vector<std::string>> Sources::files_in(const std::string& path) const {
  if (!exists(path + "/.")) return std::nullopt;
  const auto paths = transformed(names_in(path), [&](auto& name) { return path + "/" + name; });
  return filtered(paths, [](const std::string& entry) { return !exists(entry + "/."); });
}

std::string path_beside(const SourceLine& line, const std::string& path) {
  return (std::filesystem::path(line.file).parent_path() / path).lexically_normal();
}

Mac read_server_mac(const SourceLine& line, const std::string& text) {
  std::vector<std::string> bytes = split(text, ':');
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

Located<Range> read_range(const SourceLine& line, const std::string& first,
                          const std::string& last) {
  const Ipv4 one = read_address(line, first);
  const Ipv4 other = read_address(line, last);
  return {line, {std::min(one, other), std::max(one, other)}};
}

Located<Prefix> read_subnet(const SourceLine& line, const std::string& address,
                            const std::string& mask) {
  const int length = std::countl_one(read_address(line, mask).value);
  return {line, Prefix{read_address(line, address), length}.network()};
}

Located<int> read_mtu(const SourceLine& line, const std::string& text) {
  const int64_t mtu = parse_integer(text).value_or(0);
  if (mtu < 1 || mtu > UINT16_MAX) line.fail(fmt::format("\"{}\" is not an MTU", printable(text)));
  return {line, static_cast<int>(mtu)};
}

Inventory read_inventory(const std::string& path, Sources& sources) {
  const std::string text = sources.text_of(path);
  for (const std::string& whole : lines_of(lower_case(text))) {
    const std::string line(trim(whole));
    if (line.empty() || line.starts_with('#')) continue;
    if (is_csv_heading(line)) return read_labels_csv(path, text);
    if (is_dnsmasq_line(line)) return read_dnsmasq_conf(path, text, sources);
    if (is_dhcpd_line(line)) return read_dhcpd_conf(path, text, sources);
  }
  throw Error(ErrorKind::bad_settings,
              printable(path, 400) + (trim(text).empty() ? " is empty" : " names no machine"),
              formats_fix);
}

}  // namespace gcipu
