#include <algorithm>
#include <array>

#include "common/peek.hpp"
#include "common/text.hpp"
#include "ctl/survey/manager_parts.hpp"

namespace gcipu::ifcfg {
namespace {

constexpr const char* folder = "/etc/sysconfig/network-scripts/";
constexpr std::string_view prefix = "ifcfg-";
/// Both network.service and NetworkManager pass over these.
constexpr std::array ignored_endings{"~", ".bak", ".orig", ".rpmnew", ".rpmorig", ".rpmsave"};

struct LinkFile {
  std::string path;
  std::string text;
  std::map<std::string, std::string> variables;

  std::string value(const std::string& key) const { return value_or_empty(variables, key); }
};

/// Reads a value as a shell would: it drops the quotes, and stops at the first unquoted space.
std::string unquoted(std::string_view text) {
  std::string value;
  char quote = 0;
  for (const char c : text) {
    if (quote == 0 && (c == ' ' || c == '\t' || c == ';')) break;
    if (c == quote || (quote == 0 && (c == '"' || c == '\''))) {
      quote = quote == 0 ? c : '\0';
    } else {
      value += c;
    }
  }
  return value;
}

std::vector<LinkFile> read_files() {
  std::vector<LinkFile> files;
  for (const std::string& name : names_in(folder)) {
    const auto ends_it = [&](const char* ending) { return name.ends_with(ending); };
    if (!name.starts_with(prefix) || std::ranges::any_of(ignored_endings, ends_it)) continue;
    LinkFile file{folder + name, peek(folder + name)};
    for (const std::string& line : lines_of(file.text)) {
      std::string_view assignment = trim(line);
      if (assignment.starts_with("export ")) assignment = trim(assignment.substr(7));
      const size_t sign = assignment.find('=');
      if (sign != std::string_view::npos)
        file.variables[std::string(assignment.substr(0, sign))] =
            unquoted(assignment.substr(sign + 1));
    }
    if (file.value("DEVICE").empty() && file.value("HWADDR").empty())
      file.variables["DEVICE"] = name.substr(prefix.size());
    files.push_back(std::move(file));
  }
  return files;
}

bool configures(const LinkFile& file, const KernelLink& link) {
  const auto mac = Mac::parse(file.value("HWADDR"));
  return file.value("DEVICE") == link.name || (mac && mac == link.hardware.mac);
}

/// The result completes "it ...". It is empty if the file does no more than try DHCP on the link.
std::string use_of(const LinkFile& file, const KernelLink& link) {
  const std::string device = file.value("DEVICE");
  if (device.starts_with(link.name + ".") || device.starts_with(link.name + ":") ||
      file.value("PHYSDEV") == link.name)
    return "has a VLAN or an alias in " + printable(file.path);
  if (!configures(file, link)) return {};
  constexpr std::array keys{"IPADDR", "IPV6ADDR", "MASTER", "BRIDGE", "TEAM_MASTER", "OVS_BRIDGE"};
  for (const auto& [key, value] : file.variables) {
    // Further addresses are IPADDR1, IPADDR2 and so on.
    if (!value.empty() && contains(keys, key.substr(0, key.find_last_not_of("0123456789") + 1)))
      return fmt::format("is given {}={} by {}", key, printable(value), printable(file.path));
  }
  return {};
}

bool is_switched_off_by_us(const LinkFile& file) {
  return file.text.find(manager_file_heading) != std::string::npos && file.value("ONBOOT") == "no";
}

}  // namespace

void add_claims(Claims& claims, const KernelView& kernel) {
  for (const LinkFile& file : read_files()) {
    for (const KernelLink& link : kernel.links) {
      const std::string use = use_of(file, link);
      if (!use.empty() || (configures(file, link) && !is_switched_off_by_us(file)))
        claims[link.name].push_back({printable(file.path), use});
    }
  }
}

// These files have no drop-in. Even with ONBOOT=no, stopping network.service flushes the link of
// every file that it finds, so ours are moved out of its sight.
std::vector<ManagerFile> files_to_release(const std::vector<KernelLink>& links) {
  std::vector<ManagerFile> changes;
  for (const LinkFile& file : read_files()) {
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
