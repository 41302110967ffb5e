#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/json.hpp"
#include "common/settings.hpp"
#include "ctl/client/status.hpp"
#include "ctl/survey/ports.hpp"

namespace gcipu {

/// The host as an install finds it.
struct Host {
  KernelView kernel;
  Claims claims;
  std::vector<HostPort> ports;
  /// Of our own daemon, if it runs.
  std::optional<api::Status> status;

  /// The earlier answers in the settings' keys: ours, or else the vendor's. Null if there are none.
  Json earlier;
  /// Why our settings file cannot serve as the earlier answers, if it cannot.
  std::string earlier_fault;
  /// The vendor's software set this host up, and its live addresses are the plan.
  bool is_vendors = false;
  /// The addresses that the pod has now, by link.
  std::map<std::string, std::vector<Prefix>> pod_addresses;

  const HostPort* port(const std::string& name) const;
  /// Throws Error, with the reason, unless the pod may have this link.
  void require_available(const std::string& name) const;
  /// A route of this host that a pod on `range` would clash with.
  std::optional<std::string> clash_with(const Prefix& range) const;
};

/// Changes nothing. Throws Error if the vendor's layout cannot be adopted.
Host survey_host();

/// Checked. Its errors name no place in a file, since there is none yet.
Settings settings_from(const Json& answers);

}  // namespace gcipu
