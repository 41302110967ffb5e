#pragma once

#include "common/settings/settings.hpp"
#include "common/text/json.hpp"
#include "ctl/base/client/status.hpp"
#include "ctl/base/system/process.hpp"
#include "ctl/host/import/site_dhcp.hpp"
#include "ctl/host/survey/ports.hpp"

namespace gcipu {

/// The host as an install finds it.
struct Host {
  KernelView kernel;
  Claims claims;
  std::vector<HostPort> ports;
  /// The status of our own daemon, if it runs.
  std::optional<api::Status> status;

  /// Our earlier settings, or else the vendor's under our keys. It is null if there are neither.
  Json earlier;
  /// What `import` has written while it did not know the links. `earlier` is then null.
  Json draft;
  /// Why our settings file cannot serve as the earlier answers, if it cannot.
  std::string earlier_fault;
  /// The vendor's software set this host up, and its live addresses are the plan.
  bool is_vendors = false;
  /// The addresses that the pod has now, by link.
  std::map<std::string, std::vector<Prefix>> pod_addresses;
  std::vector<SiteDhcp> dhcp_servers;

  const HostPort* port(const std::string& name) const {
    return find_where(ports, [&](const HostPort& one) { return one.link.name == name; });
  }
  /// The links that the pod may have.
  Words available_links() const;
  /// Throws Error, with the reason, unless the pod may have this link.
  void require_available(const std::string& name) const;
  /// The links that a switched pod may have. The site may use those too.
  Words shareable_links() const;
  void require_shareable(const std::string& name) const;
  /// The site's DHCP servers that the daemon would take over from.
  std::vector<SiteDhcp> servers_to_stop(const Settings& settings) const;
  /// A route of this host that a pod on `range` would clash with.
  std::optional<std::string> clash_with(const Prefix& range) const;
};

/// Looks at the host, and changes nothing. Throws Error if the vendor's layout cannot be adopted.
Host survey_host();

}  // namespace gcipu
