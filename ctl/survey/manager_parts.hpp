#pragma once

#include "ctl/survey/managers.hpp"

// One namespace for each network manager. managers.cpp joins them.
namespace gcipu {

/// Starts what we write into a manager's folder. The package's scripts look for it too.
inline constexpr const char* manager_file_heading =
    "# Written by direct-attach-setup: gc-ipu-networkd owns these links.\n";

/// Asked first, because talking to a manager over the bus could start it.
bool unit_is_active(const char* unit);

/// If a kernel update gave a pod link's name to the uplink, a match by name would cut the host off.
bool has_lasting_mac(const KernelLink& link);

ManagerFile drop_in(const std::string& path, const std::string& settings);

namespace network_manager {
/// It sorts last, since a later file could replace the list that we add to.
inline constexpr const char* drop_in_path = "/etc/NetworkManager/conf.d/zz-gc-ipu-network.conf";
inline constexpr const char* drop_in_of_0_1 = "/etc/NetworkManager/conf.d/90-gc-ipu-network.conf";
void add_claims(Claims& claims, const KernelView& kernel);
std::vector<ManagerFile> files_to_release(const std::vector<KernelLink>& links);
void reload();
}  // namespace network_manager

namespace networkd {
/// The first file that matches a link wins, and netplan's start with 10.
inline constexpr const char* drop_in_stem = "/etc/systemd/network/00-gc-ipu-network";
void add_claims(Claims& claims, const KernelView& kernel);
std::vector<ManagerFile> files_to_release(const std::vector<KernelLink>& links);
/// The drop-ins for one version of systemd.
std::vector<ManagerFile> drop_ins(const std::vector<KernelLink>& links, int version);
void reload();
}  // namespace networkd

/// The files of CentOS, which both NetworkManager and network.service read.
namespace ifcfg {
void add_claims(Claims& claims, const KernelView& kernel);
std::vector<ManagerFile> files_to_release(const std::vector<KernelLink>& links);
}  // namespace ifcfg

/// It has no drop-in that could hold it off, so a link that it configures is never offered.
namespace ifupdown {
void add_claims(Claims& claims);
}  // namespace ifupdown

}  // namespace gcipu
