#include "ctl/cmd/doctor/assumptions/pseudonyms.hpp"

#include <cctype>

#include "common/api/room.hpp"
#include "common/base/containers.hpp"
#include "common/text/serial.hpp"
#include "common/text/text.hpp"

namespace gcipu {
namespace {

constexpr size_t longest_name = 253;

bool is_alphanumeric(char c) { return std::isalnum(static_cast<uint8_t>(c)) != 0; }

/// In a shape, 9 stands for a digit and h for a hexadecimal one.
bool has_shape(std::string_view text, std::string_view shape) {
  const auto fits = [](char c, char wanted) {
    const auto byte = static_cast<uint8_t>(c);
    return wanted == '9'   ? std::isdigit(byte) != 0
           : wanted == 'h' ? std::isxdigit(byte) != 0
                           : c == wanted;
  };
  return std::ranges::equal(text.substr(0, shape.size()), shape, fits);
}

bool has_more_cells(std::string_view row) {
  row = row.substr(0, row.find('\n'));
  return row.find_first_not_of("| \r", row.find('|')) != std::string_view::npos;
}

std::string_view kind_named_by(const std::string& key) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 13> endings{
      {{"hostname", "host"},
       {"fqdn", "host"},
       {"nodename", "host"},
       {"host", "host"},
       {"instance", "host"},
       {"username", "user"},
       {"user", "user"},
       {"owner", "user"},
       {"partitionid", "partition"},
       {"serialnumber", "serial"},
       {"serial", "serial"},
       {"assettag", "serial"},
       {"uuid", "serial"}}};
  for (const auto& [ending, kind] : endings) {
    if (key.ends_with(ending)) return kind;
  }
  return {};
}

}  // namespace

void Pseudonyms::add(std::string_view kind, std::string_view name) {
  // These say nothing of a site, and our readers look for some of them.
  constexpr std::array usual{"root",  "itadmin", "localhost", "bmc",        "system",    "chassis",
                             "n/a",   "none",    "unknown",   "null",       "graphcore", "openbmc",
                             "ipu",   "ipum",    "vipu",      "virm",       "admin",     "active",
                             "agent", "cluster", "partition", own_partition};
  const std::string key = lower_case(trim(kind == "host" ? name.substr(0, name.find(':')) : name));
  const bool is_placeholder = kind == "serial"
                                  ? real_serial(key).size() < 4
                                  : key.find_first_not_of("0123456789.-") == std::string::npos;
  if (is_placeholder || key.size() > longest_name || contains(usual, key) ||
      looks_like_serial(key) || key.starts_with("hidden") || key.starts_with("slurm_") ||
      key.starts_with(reserved_prefix))
    return;
  names_.try_emplace(key, fmt::format("{}{}", kind, names_.size() + 1));
  if (kind == "host" && key.find('.') != std::string::npos) add(kind, split(key, '.').front());
}

void Pseudonyms::add(const Mac& mac) {
  const auto bare = [](const Mac& one) { return join(split(one.str(), ':'), ""); };
  names_.try_emplace(bare(mac), bare(apply(mac)));
}

void Pseudonyms::learn_from(std::string_view text) {
  for (size_t at = 0; (at = text.find_first_of(":=|", at)) != std::string_view::npos; ++at) {
    std::string key;
    for (const char c : text.substr(0, at).substr(at - std::min<size_t>(at, 24))) {
      if (is_alphanumeric(c)) key += c;
      if (c == '\n' || c == ',' || c == '|') key.clear();
    }
    const std::string_view kind = kind_named_by(lower_case(key));
    const std::string_view rest = trim(text.substr(at + 1, longest_name + 2));
    // In a table's heading, what follows a bar is the next heading.
    const bool is_heading = text[at] == '|' && (kind == "host" || has_more_cells(rest));
    if (kind.empty() || rest.empty() || is_heading || rest[0] == '{' || rest[0] == '[') continue;
    add(kind, rest[0] == '"' ? rest.substr(1, rest.find('"', 1) - 1)
                             : rest.substr(0, rest.find_first_of(" \n|,;}\"")));
  }
}

/// The maker's block stays, since it says who made the part and not whose it is.
Mac Pseudonyms::apply(const Mac& mac) {
  if (!mac.is_unicast()) return mac;
  const size_t number = macs_.try_emplace(mac, macs_.size() + 1).first->second;
  return Mac::parse(fmt::format("{}00:{:02x}:{:02x}", mac.str().substr(0, 9), number >> 8 & 255,
                                number & 255))
      .value();
}

std::pair<size_t, std::string> Pseudonyms::replacement_at(std::string_view text) {
  // The model stays, and the machine's own four digits change.
  for (const std::string_view shape :
       {"99999999-9999", "9999999-9999", "999999-9999", "9999.9999.99999999", "9999.9999.9999999",
        "9999.9999.999999"}) {
    if (!has_shape(text, shape)) continue;
    std::string serial(text.substr(0, shape.size()));
    const size_t number =
        serials_.try_emplace(chassis_form(serial), serials_.size() + 1).first->second;
    return {shape.size(), serial.replace(shape[4] == '.' ? 0 : shape.size() - 4, 4,
                                         fmt::format("{:04}", number))};
  }
  // A board's serial begins like the last of these, so it is looked for first.
  for (const std::string_view shape :
       {"hh:hh:hh:hh:hh:hh", "hh-hh-hh-hh-hh-hh", "hhhh.hhhh.hhhh"}) {
    if (const auto mac =
            has_shape(text, shape) ? Mac::parse(text.substr(0, shape.size())) : std::nullopt)
      return {shape.size(), apply(*mac).str()};
  }
  // The longest name that ends at the end of a word wins.
  std::pair<size_t, std::string> found;
  for (size_t size = 1; size <= std::min(text.size(), longest_name); ++size) {
    if (size < text.size() && is_alphanumeric(text[size])) continue;
    const std::string start = lower_case(text.substr(0, size));
    const auto next = names_.lower_bound(start);
    if (next == names_.end() || !next->first.starts_with(start)) break;
    if (next->first == start) found = {size, next->second};
  }
  return found;
}

std::string Pseudonyms::apply(std::string_view text) {
  std::string result;
  for (size_t at = 0; at < text.size();) {
    // In JSON, a word may follow an escape such as \n.
    const bool starts_word =
        at == 0 || !is_alphanumeric(text[at - 1]) || (at > 1 && text[at - 2] == '\\') ||
        (has_shape(text.substr(at), "9999") && !has_shape(text.substr(at - 1), "9"));
    const auto [size, name] =
        starts_word ? replacement_at(text.substr(at)) : std::pair<size_t, std::string>();
    result += size > 0 ? name : std::string(1, text[at]);
    at += std::max<size_t>(size, 1);
  }
  return result;
}

}  // namespace gcipu
