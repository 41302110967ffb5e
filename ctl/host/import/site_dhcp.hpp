#pragma once

#include "common/host/netlink.hpp"
#include "ctl/host/import/import.hpp"
#include "ctl/host/survey/sockets.hpp"

// The ISC dhcpd or dnsmasq with which a site has run its switched pod, and taking over from it.
namespace gcipu {

struct SiteDhcp {
  std::string program;
  /// This is empty if it was not started as a service of its own.
  std::string service;
  std::string config_path;
  Inventory inventory;
  /// Why its files could not be read, if they could not.
  std::optional<Error> fault;
  /// Its other work that this host or another network relies on, such as "DHCP for IPv6".
  std::vector<std::string> other_duties;
};

/// The servers of those two kinds that run on this host. Only root can see them.
std::vector<SiteDhcp> find_site_dhcp(const KernelView& kernel = Netlink().dump());

/// Reads a file for `import`. The main file of a server on this host brings all that the server
/// has with it, such as its leases and its arguments.
Inventory read_site_file(const std::string& path, const KernelView& kernel);

/// Whether the server hands out addresses on the networks of these settings.
bool serves_pod(const SiteDhcp& server, const Settings& settings);

/// Throws Error unless the settings keep every fixed lease and option of the server, and it serves
/// nothing else. Returns what would still change for its clients, which needs consent.
std::vector<std::string> check_takeover(const SiteDhcp& server, const Settings& settings,
                                        const KernelView& kernel);

}  // namespace gcipu
