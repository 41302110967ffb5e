#include <algorithm>
#include <array>
#include <filesystem>

#include "common/files/peek.hpp"
#include "common/text/text.hpp"
#include "ctl/host/survey/manager_parts.hpp"
#include "ctl/host/survey/service.hpp"

namespace gcipu {
namespace networkd {
namespace {

constexpr const char* name = "systemd-networkd";
constexpr const char* unit = "systemd-networkd.service";
constexpr int first_with_reload = 244;
constexpr int first_with_permanent_mac = 245;

/// Returns 0 if the version cannot be told, so that we do what is safe on every version.
int systemd_version() {
  const Words words = words_in(run({{"systemctl", "--version"}}).out);
  return words.size() < 2 ? 0 : static_cast<int>(parse_integer(words[1]).value_or(0));
}

std::string network_file_of(const KernelLink& link) {
  for (const std::string& line :
       lines_of(peek(fmt::format("/run/systemd/netif/links/{}", link.index)))) {
    if (line.starts_with("NETWORK_FILE=")) return line.substr(line.find('=') + 1);
  }
  return {};
}

/// The file and its drop-ins, in the order that systemd.network(5) gives.
Words with_drop_ins(const std::string& file) {
  std::map<std::string, std::string> by_name;
  for (const char* top : {"/etc", "/run", "/usr/local/lib", "/usr/lib", "/lib"}) {
    const std::string folder = fmt::format("{}/systemd/network/{}.d/", top,
                                           std::filesystem::path(file).filename().string());
    for (const std::string& entry : names_in(folder)) {
      if (entry.ends_with(".conf")) by_name.try_emplace(entry, folder + entry);
    }
  }
  Words files{file};
  for (const auto& [entry, path] : by_name) files.push_back(path);
  return files;
}

ManagerFile unmanaging(const std::string& suffix, const std::string& match) {
  return drop_in(fmt::format("{}{}.network", drop_in_stem, suffix),
                 fmt::format("[Match]\n{}\n\n[Link]\nUnmanaged=yes\n", match));
}

}  // namespace

// The files are read because a link with its cable out shows no sign of what it is set up for.
Claim claim_in(const std::string& network_file) {
  constexpr std::array masters{"Bond", "Bridge", "BatmanAdvanced", "KeepMaster"};
  constexpr std::array others{"Address", "VLAN",    "MACVLAN",     "MACVTAP",   "IPVLAN",
                              "IPVTAP",  "VXLAN",   "Tunnel",      "MACsec",    "Xfrm",
                              "VRF",     "Gateway", "Destination", "DHCPServer"};
  const bool from_netplan =
      std::filesystem::path(network_file).filename().string().starts_with("10-netplan-");
  std::map<std::string, Claim> uses;
  for (const std::string& file : with_drop_ins(network_file)) {
    for (const std::string& line : lines_of(peek(file))) {
      const Words sides = split(line, '=');
      const std::string key(trim(sides.front()));
      if (!contains(masters, key) && !contains(others, key)) continue;
      const std::string source = from_netplan && file == network_file ? "netplan" : printable(file);
      uses.try_emplace(key,
                       Claim{name, fmt::format("is given {} by {}", printable(trim(line)), source),
                             contains(masters, key)});
      // An empty value takes back the earlier ones, and a gateway from DHCP is only part of trying.
      constexpr std::array nothing{"", "no", "false", "off", "0", "_dhcp4", "_dhcp", "_ipv6ra"};
      const std::string value = lower_case(trim(sides.back()));
      if (contains(nothing, value)) uses.erase(key);
    }
  }
  for (const auto& [key, claim] : uses) {
    if (claim.is_exclusive) return claim;
  }
  return uses.empty() ? Claim{name} : uses.begin()->second;
}

void add_claims(Claims& claims, const KernelView& kernel) {
  if (!service_is("active", unit)) return;
  for (const std::string& line : lines_of(must_run({{"networkctl", "list", "--no-legend"}}))) {
    // The link is found by its index, since a long name may be cut short.
    const Words fields = words_in(line);
    if (fields.size() < 5 || fields.back() == "unmanaged" || fields.back() == "pending") continue;
    const KernelLink* link = kernel.find(static_cast<int>(parse_integer(fields[0]).value_or(0)));
    if (link == nullptr) continue;
    // Before 233 there is no Unmanaged=, and our file only leaves it nothing to do.
    if (const std::string file = network_file_of(*link); !file.starts_with(drop_in_stem))
      claims[link->name].push_back(claim_in(file));
  }
}

std::vector<ManagerFile> drop_ins(const std::vector<KernelLink>& links, int version) {
  if (version >= first_with_permanent_mac) {
    // A [Match] section cannot say "this MAC or that name".
    const bool by_mac = std::ranges::all_of(links, has_lasting_mac);
    const Words matches = transformed(links, [&](const KernelLink& link) {
      return by_mac ? link.hardware.mac->str() : link.name;
    });
    return {unmanaging("", (by_mac ? "PermanentMACAddress=" : "Name=") + join(matches, " "))};
  }
  // An older version skips a key or a list that it does not know, and an empty [Match] matches
  // every link, the uplink too. One address or one name in a file is understood by all.
  return transformed(links, [](const KernelLink& link) {
    const auto match =
        has_lasting_mac(link) ? "MACAddress=" + link.hardware.mac->str() : "Name=" + link.name;
    return unmanaging("-" + link.name, match);
  });
}

std::vector<ManagerFile> files_to_release(const std::vector<KernelLink>& links) {
  if (!find_program("networkctl")) return {};
  std::vector<ManagerFile> files = drop_ins(links, systemd_version());
  const std::string folder = std::filesystem::path(drop_in_stem).parent_path();
  for (const std::string& entry : names_in(folder)) {
    const std::string path = fmt::format("{}/{}", folder, entry);
    if (path.starts_with(drop_in_stem) && peek(path).starts_with(manager_file_heading) &&
        path.ends_with(".network") && std::ranges::count(files, path, &ManagerFile::path) == 0)
      files.push_back({path, std::nullopt, "remove " + path});
  }
  return files;
}

void reload() {
  if (service_is("active", unit) && systemd_version() >= first_with_reload)
    must_run({{"networkctl", "reload"}});
}

}  // namespace networkd

bool networkd_must_restart(const Claims& claims, const std::vector<std::string>& links) {
  const auto is_held = [&](const std::string& link) {
    return std::ranges::count(value_or_empty(claims, link), networkd::name, &Claim::manager) > 0;
  };
  return std::ranges::any_of(links, is_held) &&
         networkd::systemd_version() < networkd::first_with_reload;
}

void restart_networkd() { must_run({{"systemctl", "restart", networkd::unit}}); }

}  // namespace gcipu
