#include "ctl/survey/managers.hpp"

#include <algorithm>
#include <array>

#include "common/text.hpp"
#include "ctl/system/peek.hpp"
#include "ctl/system/process.hpp"

namespace gcipu {
namespace {

constexpr const char* network_manager_drop_in = "/etc/NetworkManager/conf.d/90-gc-ipu-network.conf";
// The first file that matches a link wins, and netplan's start with 10.
constexpr const char* networkd_drop_in = "/etc/systemd/network/00-gc-ipu-network.network";
constexpr const char* heading =
    "# Written by direct-attach-setup: gc-ipu-networkd owns these links.\n";

/// Asked first, because talking to a manager over the bus could start it.
bool is_running(const char* unit) { return run({{"systemctl", "is-active", unit}}).succeeded(); }

void ask_network_manager(Claims& claims) {
  if (!is_running("NetworkManager.service")) return;
  const std::string table = must_run({{"nmcli", "-t", "-f", "DEVICE,STATE,CONNECTION", "device"}});
  for (const std::string& line : lines_of(table)) {
    const Words fields = split(line, ':');
    if (fields.size() < 3 || fields[1] == "unmanaged") continue;
    const auto use = fmt::format("has NetworkManager's connection \"{}\"", printable(fields[2]));
    claims[fields[0]].push_back({"NetworkManager", fields[1] == "connected" ? use : ""});
  }
}

/// With its cable out, a link that is set up for something else shows no sign of it.
std::string networkd_use(const KernelLink& link) {
  std::string file;
  for (const std::string& line :
       lines_of(peek(fmt::format("/run/systemd/netif/links/{}", link.index)))) {
    if (line.starts_with("NETWORK_FILE=")) file = line.substr(line.find('=') + 1);
  }
  constexpr std::array keys{"Address", "Bond", "Bridge", "VLAN", "MACVLAN", "VRF"};
  for (const std::string& line : lines_of(peek(file))) {
    if (!contains(keys, trim(split(line, '=').front()))) continue;
    const bool from_netplan = file.find("-netplan-") != std::string::npos;
    return fmt::format("is given {} by {}", printable(line),
                       from_netplan ? "netplan" : printable(file));
  }
  return {};
}

void ask_networkd(Claims& claims, const KernelView& kernel) {
  if (!is_running("systemd-networkd.service")) return;
  for (const std::string& line :
       lines_of(must_run({{"networkctl", "list", "--no-legend", "--full"}}))) {
    const Words fields = words_in(line);
    const KernelLink* link = fields.size() >= 5 ? kernel.find(fields[1]) : nullptr;
    if (link == nullptr || fields[4] == "unmanaged" || fields[4] == "pending") continue;
    claims[link->name].push_back({"systemd-networkd", networkd_use(*link)});
  }
}

/// It has no drop-in that could hold it off.
void read_ifupdown(Claims& claims) {
  Words files{"/etc/network/interfaces"};
  for (const std::string& name : names_in("/etc/network/interfaces.d")) {
    files.push_back("/etc/network/interfaces.d/" + name);
  }
  for (const std::string& file : files) {
    for (const std::string& line : lines_of(peek(file))) {
      const Words words = words_in(line);
      if (words.size() < 4 || words[0] != "iface" || words[3] == "manual") continue;
      claims[words[1]].push_back({"ifupdown", "is configured in " + printable(file)});
    }
  }
}

/// If a kernel update gave a pod link's name to the uplink, a match by name would cut the host off.
bool has_lasting_mac(const KernelLink& link) {
  return link.hardware.mac && !link.hardware.bus.empty();
}

std::string for_network_manager(const std::vector<KernelLink>& links) {
  Words matches;
  for (const KernelLink& link : links) {
    matches.push_back(has_lasting_mac(link) ? "mac:" + link.hardware.mac->str()
                                            : "interface-name:=" + link.name);
  }
  return fmt::format("{}[keyfile]\nunmanaged-devices+={}\n", heading, join(matches, ";"));
}

std::string for_networkd(const std::vector<KernelLink>& links) {
  // A [Match] section cannot say "this MAC or that name".
  const bool by_mac = std::ranges::all_of(links, has_lasting_mac);
  Words matches;
  for (const KernelLink& link : links)
    matches.push_back(by_mac ? link.hardware.mac->str() : link.name);
  return fmt::format("{}[Match]\n{}={}\n\n[Link]\nUnmanaged=yes\n", heading,
                     by_mac ? "PermanentMACAddress" : "Name", join(matches, " "));
}

}  // namespace

Claims read_claims(const KernelView& kernel) {
  Claims claims;
  ask_network_manager(claims);
  ask_networkd(claims, kernel);
  if (find_program("ifup")) read_ifupdown(claims);
  return claims;
}

std::vector<DropIn> drop_ins_for(const std::vector<KernelLink>& links) {
  std::vector<DropIn> files;
  if (find_program("NetworkManager"))
    files.push_back({network_manager_drop_in, for_network_manager(links)});
  if (find_program("networkctl")) files.push_back({networkd_drop_in, for_networkd(links)});
  return files;
}

bool is_drop_in(const std::string& path) {
  return path == network_manager_drop_in || path == networkd_drop_in;
}

void reload_managers() {
  if (is_running("NetworkManager.service")) must_run({{"nmcli", "general", "reload", "conf"}});
  if (is_running("systemd-networkd.service")) must_run({{"networkctl", "reload"}});
}

}  // namespace gcipu
