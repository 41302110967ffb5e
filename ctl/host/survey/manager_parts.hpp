#pragma once

#include "ctl/host/survey/managers.hpp"

// Each network manager has a namespace here, and managers.cpp combines their answers.
namespace gcipu {

/// This line starts each file that we write for a manager. The package's scripts look for it too.
inline constexpr const char* manager_file_heading =
    "# Written by direct-attach-setup: gc-ipu-networkd owns these links.\n";

/// A match by MAC is safer than one by name, since a kernel update may give a name to the uplink.
bool has_lasting_mac(const KernelLink& link);

/// A link's name, and then those that udev has for it, which the kernel may take too.
std::vector<std::string> names_of(const KernelLink& link);

ManagerFile drop_in(const std::string& path, const std::string& settings);

namespace network_manager {
/// This name sorts last, since a later file could replace the list that we add to.
inline constexpr const char* drop_in_path = "/etc/NetworkManager/conf.d/zz-gc-ipu-network.conf";
inline constexpr const char* drop_in_of_0_1 = "/etc/NetworkManager/conf.d/90-gc-ipu-network.conf";
/// A connection's settings, by nmcli's names for them.
using Profile = std::map<std::string, std::string>;
/// What the profiles have in store for a link, even one that shows no sign of it yet.
Claim claim_in(const std::vector<Profile>& profiles, const KernelLink& link, bool is_managed);
void add_claims(Claims& claims, const KernelView& kernel);
std::vector<ManagerFile> files_to_release(const std::vector<KernelLink>& links);
void reload();
}  // namespace network_manager

namespace networkd {
/// The first file that matches a link wins, and netplan's start with 10.
inline constexpr const char* drop_in_stem = "/etc/systemd/network/00-gc-ipu-network";
/// What a .network file and its drop-ins have in store for the link that they match.
Claim claim_in(const std::string& network_file);
void add_claims(Claims& claims, const KernelView& kernel);
std::vector<ManagerFile> files_to_release(const std::vector<KernelLink>& links);
/// The drop-ins for one version of systemd.
std::vector<ManagerFile> drop_ins(const std::vector<KernelLink>& links, int version);
void reload();
}  // namespace networkd

/// The files of CentOS, which both NetworkManager and network.service read.
namespace ifcfg {
inline constexpr const char* usual_folder = "/etc/sysconfig/network-scripts/";
void add_claims(Claims& claims, const KernelView& kernel, const std::string& folder = usual_folder);
std::vector<ManagerFile> files_to_release(const std::vector<KernelLink>& links);
}  // namespace ifcfg

/// No drop-in can hold ifupdown off, so a link that it configures is never offered.
namespace ifupdown {
void add_claims(Claims& claims, const KernelView& kernel, const std::string& file);
}  // namespace ifupdown

}  // namespace gcipu
