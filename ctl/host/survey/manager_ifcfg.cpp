#include <algorithm>
#include <array>
#include <set>

#include "common/files/peek.hpp"
#include "common/text/text.hpp"
#include "ctl/host/survey/manager_parts.hpp"

namespace gcipu::ifcfg {
namespace {

constexpr std::string_view prefix = "ifcfg-";
/// Both network.service and NetworkManager pass over these.
constexpr std::array ignored_endings{"~", ".bak", ".orig", ".rpmnew", ".rpmorig", ".rpmsave"};

struct LinkFile {
  std::string path;
  std::string text;
  std::map<std::string, std::string> variables;

  std::string value(const std::string& key) const { return value_or_empty(variables, key); }
};

/// Cuts text into words as a shell would, without its comments and quotes.
std::vector<std::string> shell_words_in(std::string_view text) {
  std::vector<std::string> words(1);
  char quote = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '\\' && quote != '\'' && at + 1 < text.size()) {
      if (text[++at] != '\n') words.back() += text[at];
    } else if (c == quote || (quote == 0 && (c == '"' || c == '\''))) {
      quote = quote == 0 ? c : '\0';
    } else if (quote == 0 && c == '#' && words.back().empty()) {
      at = std::min(text.find('\n', at), text.size());
    } else if (quote != 0 || std::string_view(" \t\r\n;").find(c) == std::string_view::npos) {
      words.back() += c;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  return words;
}

void read_variables(LinkFile& file, std::string_view text, const std::string& folder,
                    std::set<std::string>& seen) {
  constexpr size_t most_files = 32;
  bool is_sourced = false;
  for (const std::string& word : shell_words_in(text)) {
    const size_t sign = word.find('=');
    if (is_sourced && seen.size() < most_files && seen.insert(word).second)
      read_variables(file, peek(word.starts_with('/') ? word : folder + word), folder, seen);
    if (sign != std::string::npos) file.variables[word.substr(0, sign)] = word.substr(sign + 1);
    is_sourced = word == "." || word == "source";
  }
}

std::vector<LinkFile> read_files(const std::string& folder) {
  std::vector<LinkFile> files;
  for (const std::string& name : names_in(folder)) {
    const auto ends_it = [&](const char* ending) { return name.ends_with(ending); };
    if (!name.starts_with(prefix) || std::ranges::any_of(ignored_endings, ends_it)) continue;
    LinkFile file{folder + name, peek(folder + name)};
    std::set<std::string> seen;
    read_variables(file, file.text, folder, seen);
    // The addresses in ifcfg-eno1-range0 are eno1's.
    if (file.value("DEVICE").empty() && file.value("HWADDR").empty())
      file.variables["DEVICE"] =
          name.substr(0, name.find("-range", prefix.size())).substr(prefix.size());
    files.push_back(std::move(file));
  }
  return files;
}

bool configures(const LinkFile& file, const KernelLink& link) {
  const auto mac = Mac::parse(file.value("HWADDR"));
  return file.value("DEVICE") == link.name || (mac && mac == link.hardware.mac);
}

/// Its use is empty if the file does no more than try DHCP on the link, or is not about it. `names`
/// are those by which a file can refer to the link.
Claim claim_in(const LinkFile& file, const KernelLink& link, const std::set<std::string>& names) {
  constexpr std::array masters{"MASTER",      "MASTER_UUID", "BRIDGE",
                               "BRIDGE_UUID", "TEAM_MASTER", "TEAM_MASTER_UUID",
                               "OVS_BRIDGE",  "OVS_PORT",    "OVS_PORT_UUID"};
  constexpr std::array others{"IPADDR", "IPADDR_START", "IPV6ADDR", "IPV6ADDR_SECONDARIES",
                              "VRF",    "VRF_UUID",     "VLAN_ID"};
  const std::string path = printable(file.path);
  const auto is_its_name = [&](const std::string& name) { return names.contains(name); };
  const std::string device = file.value("DEVICE");
  if (std::ranges::any_of(words_in(file.value("BOND_IFACES")), is_its_name))
    return {path, fmt::format("is a port of {} in {}", printable(device), path), true};
  const size_t parent_end = device.find_last_of(".:");
  if ((parent_end != std::string::npos && is_its_name(device.substr(0, parent_end))) ||
      is_its_name(file.value("PHYSDEV")) || is_its_name(file.value("ETH")))
    return {path, "has a VLAN or an alias in " + path};
  Claim claim{path};
  if (!configures(file, link)) return claim;
  for (const auto& [key, value] : file.variables) {
    // Further addresses are IPADDR1, IPADDR2 and so on.
    const std::string stem = key.substr(0, key.find_last_not_of("0123456789") + 1);
    const bool is_master = contains(masters, stem);
    if (!value.empty() && (is_master || (claim.use.empty() && contains(others, stem))))
      claim = {path, fmt::format("is given {}={} by {}", key, printable(value), path), is_master};
  }
  return claim;
}

bool is_switched_off_by_us(const LinkFile& file) {
  return file.text.find(manager_file_heading) != std::string::npos && file.value("ONBOOT") == "no";
}

}  // namespace

void add_claims(Claims& claims, const KernelView& kernel, const std::string& folder) {
  const std::vector<LinkFile> files = read_files(folder);
  for (const KernelLink& link : kernel.links) {
    std::set<std::string> names{link.name};
    for (const LinkFile& file : files) {
      if (configures(file, link)) names.insert({file.value("DEVICE"), file.value("UUID")});
    }
    names.erase("");
    for (const LinkFile& file : files) {
      const Claim claim = claim_in(file, link, names);
      if (!claim.use.empty() || (configures(file, link) && !is_switched_off_by_us(file)))
        claims[link.name].push_back(claim);
    }
  }
}

// These files have no drop-in. Even with ONBOOT=no, stopping network.service flushes the link of
// every file that it finds, so ours are moved out of its sight.
std::vector<ManagerFile> files_to_release(const std::vector<KernelLink>& links) {
  std::vector<ManagerFile> changes;
  for (const LinkFile& file : read_files(usual_folder)) {
    const auto is_its_link = [&](const KernelLink& link) { return configures(file, link); };
    if (std::ranges::none_of(links, is_its_link) || is_switched_off_by_us(file)) continue;
    if (!file.value("HWADDR").empty() && !file.value("DEVICE").empty()) {
      // This file names its link at boot. Without it, that link could take the uplink's name.
      changes.push_back({file.path,
                         fmt::format("{}\n{}ONBOOT=no\nHOTPLUG=no\nNM_CONTROLLED=no\n", file.text,
                                     manager_file_heading),
                         "switch off " + printable(file.path)});
      continue;
    }
    const std::string copy = file.path + ".gc-ipu-network.orig";
    changes.push_back(
        {copy, manager_file_heading + file.text + "\n",
         fmt::format("keep a copy of {} as {}", printable(file.path), printable(copy))});
    changes.push_back({file.path, std::nullopt, "remove " + printable(file.path)});
  }
  return changes;
}

}  // namespace gcipu::ifcfg
