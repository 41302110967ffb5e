#pragma once

#include "common/json.hpp"
#include "common/settings.hpp"
#include "ctl/client/status.hpp"
#include "ctl/survey/ports.hpp"
#include "ctl/system/process.hpp"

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
  /// Why our settings file cannot serve as the earlier answers, if it cannot.
  std::string earlier_fault;
  /// The vendor's software set this host up, and its live addresses are the plan.
  bool is_vendors = false;
  /// The addresses that the pod has now, by link.
  std::map<std::string, std::vector<Prefix>> pod_addresses;

  const HostPort* port(const std::string& name) const {
    return find_where(ports, [&](const HostPort& one) { return one.link.name == name; });
  }
  /// The links that the pod may have.
  Words available_links() const;
  /// Throws Error, with the reason, unless the pod may have this link.
  void require_available(const std::string& name) const;
  /// A route of this host that a pod on `range` would clash with.
  std::optional<std::string> clash_with(const Prefix& range) const;
};

/// Looks at the host, and changes nothing. Throws Error if the vendor's layout cannot be adopted.
Host survey_host();

/// Checks the answers. An error names no place in a file, since there is no file yet.
Settings settings_from(const Json& answers);

}  // namespace gcipu
