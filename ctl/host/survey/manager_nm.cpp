#include <fnmatch.h>

#include "common/files/peek.hpp"
#include "common/text/text.hpp"
#include "ctl/host/survey/manager_parts.hpp"
#include "ctl/host/survey/service.hpp"

namespace gcipu::network_manager {
namespace {

constexpr const char* name = "NetworkManager";
constexpr const char* unit = "NetworkManager.service";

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

/// A list of the setting "match" needs all of its patterns with & or !, and one of the others.
bool fits_list(const std::string& list, const std::string& text) {
  std::optional<bool> fits_one;
  for (const std::string& item : split(list, ',')) {
    std::string_view pattern = trim(item);
    if (pattern.empty()) continue;
    const bool is_needed = pattern.starts_with('&') || pattern.starts_with('!');
    if (pattern.starts_with('&') || pattern.starts_with('|')) pattern.remove_prefix(1);
    const bool is_negated = pattern.starts_with('!');
    const std::string plain(pattern.substr(is_negated ? 1 : 0));
    const bool fits = (fnmatch(plain.c_str(), text.c_str(), 0) == 0) != is_negated;
    if (is_needed && !fits) return false;
    if (!is_needed) fits_one = fits_one == true || fits;
  }
  return fits_one != false;
}

bool has_mac_of(const Profile& profile, const KernelLink& link) {
  const auto mac = Mac::parse(value_or_empty(profile, "802-3-ethernet.mac-address"));
  return mac && mac == link.hardware.mac;
}

bool is_for(const Profile& profile, const KernelLink& link) {
  const auto value = [&](const char* key) { return value_or_empty(profile, key); };
  if (value("connection.interface-name") == link.name || has_mac_of(profile, link)) return true;
  // A profile that names no port takes any that fits, unless it is on another already.
  const bool is_taken =
      !value("GENERAL.DEVICES").empty() && !value("connection.multi-connect").starts_with('3');
  return value("connection.type") == "802-3-ethernet" && !is_taken &&
         value("connection.interface-name").empty() &&
         value("802-3-ethernet.mac-address").empty() &&
         fits_list(value("match.interface-name"), link.name) &&
         fits_list(value("match.driver"), link.hardware.driver) &&
         fits_list(value("match.path"), "pci-" + link.hardware.bus);
}

/// A VLAN or the like gives its parent by name, by MAC, or by the UUID of the parent's profile.
bool sits_on(const Profile& profile, const KernelLink& link, const std::vector<Profile>& all) {
  if (value_or_empty(profile, "connection.type") == "vlan" && has_mac_of(profile, link))
    return true;
  return std::ranges::any_of(profile, [&](const auto& setting) {
    const std::string& parent = setting.second;
    if (!setting.first.ends_with(".parent") && !setting.first.starts_with("hsr.port")) return false;
    return parent == link.name || std::ranges::any_of(all, [&](const Profile& other) {
             return value_or_empty(other, "connection.uuid") == parent && is_for(other, link);
           });
  });
}

std::string use_by(const std::string& connection) {
  return fmt::format("has NetworkManager's connection \"{}\"", printable(connection));
}

}  // namespace

Claim claim_in(const std::vector<Profile>& profiles, const KernelLink& link, bool is_managed) {
  Claim claim{name};
  for (const Profile& profile : profiles) {
    const auto value = [&](const char* key) { return value_or_empty(profile, key); };
    const bool is_its_own = is_managed && is_for(profile, link);
    // A bond or a bridge can start its ports, even those that never connect by themselves.
    if (is_its_own && !(value("connection.master") + value("connection.controller")).empty())
      return {name, use_by(value("connection.id")), true};
    const bool is_static = !(value("ipv4.addresses") + value("ipv6.addresses")).empty() ||
                           value("ipv4.method") == "shared" || value("ipv6.method") == "shared";
    // The profiles that NetworkManager makes up for others' links never connect by themselves.
    if (value("connection.autoconnect") == "yes" &&
        ((is_its_own && is_static) || sits_on(profile, link, profiles)))
      claim.use = use_by(value("connection.id"));
  }
  return claim;
}

void add_claims(Claims& claims, const KernelView& kernel) {
  if (!service_is("active", unit)) return;
  const std::vector<Profile> profiles = read_profiles();
  const std::string table = must_run({{"nmcli", "-t", "-f", "DEVICE,STATE,CONNECTION", "device"}});
  for (const std::string& line : lines_of(table)) {
    const Words fields = split(line, ':');
    const KernelLink* link = fields.size() >= 3 ? kernel.find(fields[0]) : nullptr;
    if (link == nullptr) continue;
    const bool is_managed = fields[1] != "unmanaged";
    Claim claim = claim_in(profiles, *link, is_managed);
    // Before 1.26, a link that another program has addressed is "connected" under its own name.
    const bool is_only_watched = fields[2] == link->name && !link->addresses.empty();
    if (claim.use.empty() && fields[1] == "connected" && !is_only_watched)
      claim.use = use_by(fields[2]);
    if (is_managed || !claim.use.empty()) claims[link->name].push_back(claim);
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
  if (!service_is("active", unit)) return;
  must_run({{"busctl", "call", "org.freedesktop.NetworkManager", "/org/freedesktop/NetworkManager",
             "org.freedesktop.NetworkManager", "Reload", "u", "1"}});
}

}  // namespace gcipu::network_manager
