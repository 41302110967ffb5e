#include "common/peek.hpp"
#include "common/text.hpp"
#include "ctl/survey/manager_parts.hpp"
#include "ctl/system/process.hpp"

namespace gcipu::network_manager {
namespace {

constexpr const char* name = "NetworkManager";
constexpr const char* unit = "NetworkManager.service";

/// A connection's settings, by nmcli's names for them.
using Profile = std::map<std::string, std::string>;

std::vector<Profile> read_profiles() {
  std::vector<Profile> profiles;
  for (const std::string& uuid :
       lines_of(must_run({{"nmcli", "-t", "-f", "UUID", "connection", "show"}}))) {
    Profile& profile = profiles.emplace_back();
    // A connection that has just been deleted prints nothing.
    for (const std::string& line :
         lines_of(run({{"nmcli", "-t", "-e", "no", "connection", "show", "uuid", uuid}}).out)) {
      const size_t colon = line.find(':');
      const std::string value = line.substr(colon + 1);
      if (!value.empty() && value != "--") profile[line.substr(0, colon)] = value;
    }
  }
  return profiles;
}

/// Profiles are read because a link with its cable out shows no sign of what it is set up for.
bool has_plans_for(Profile& profile, const KernelLink& link) {
  const auto mac = Mac::parse(profile["802-3-ethernet.mac-address"]);
  const bool is_its_own =
      profile["connection.interface-name"] == link.name || (mac && mac == link.hardware.mac);
  const bool is_static = profile["ipv4.method"] == "manual" || profile["ipv6.method"] == "manual" ||
                         !profile["connection.master"].empty();
  // The profiles that NetworkManager makes up for others' links never connect by themselves.
  return profile["connection.autoconnect"] == "yes" &&
         ((is_its_own && is_static) || profile["vlan.parent"] == link.name);
}

}  // namespace

void add_claims(Claims& claims, const KernelView& kernel) {
  if (!unit_is_active(unit)) return;
  std::vector<Profile> profiles = read_profiles();
  const std::string table = must_run({{"nmcli", "-t", "-f", "DEVICE,STATE,CONNECTION", "device"}});
  for (const std::string& line : lines_of(table)) {
    const Words fields = split(line, ':');
    const KernelLink* link = fields.size() >= 3 ? kernel.find(fields[0]) : nullptr;
    if (link == nullptr || fields[1] == "unmanaged") continue;
    // Before 1.26, a link that another program has addressed is "connected" under its own name.
    const bool is_only_watched = fields[2] == link->name && !link->addresses.empty();
    std::string connection = fields[1] == "connected" && !is_only_watched ? fields[2] : "";
    for (Profile& profile : profiles) {
      if (has_plans_for(profile, *link)) connection = profile["connection.id"];
    }
    const auto use = fmt::format("has NetworkManager's connection \"{}\"", printable(connection));
    claims[link->name].push_back({name, connection.empty() ? "" : use});
  }
}

std::vector<ManagerFile> files_to_release(const std::vector<KernelLink>& links) {
  if (!find_program(name)) return {};
  const Words matches = transformed(links, [](const KernelLink& link) {
    return has_lasting_mac(link) ? "mac:" + link.hardware.mac->str()
                                 : "interface-name:=" + link.name;
  });
  std::vector<ManagerFile> files{
      drop_in(drop_in_path, fmt::format("[keyfile]\nunmanaged-devices+={}\n", join(matches, ";")))};
  if (exists(drop_in_of_0_1))
    files.push_back({drop_in_of_0_1, std::nullopt, fmt::format("remove {}", drop_in_of_0_1)});
  return files;
}

void reload() {
  // This is `nmcli general reload conf`, which came only with 1.22.
  if (!unit_is_active(unit)) return;
  must_run({{"busctl", "call", "org.freedesktop.NetworkManager", "/org/freedesktop/NetworkManager",
             "org.freedesktop.NetworkManager", "Reload", "u", "1"}});
}

}  // namespace gcipu::network_manager
