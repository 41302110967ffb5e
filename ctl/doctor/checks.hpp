#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/host/kernel_view.hpp"
#include "common/json.hpp"
#include "common/settings.hpp"

namespace gcipu {

/// What the checks look at.
struct Patient {
  /// The daemon's socket.
  std::string control_path;
  KernelView kernel;
  std::optional<Settings> settings_if_good;
  std::optional<Error> settings_fault;
  std::optional<Json> status_if_running;

  /// Each throws Unknowable when it is missing.
  const Settings& settings() const;
  const Json& status() const;
  /// Under their present names, without those that are missing.
  std::vector<const KernelLink*> pod_devices() const;
  std::vector<const KernelLink*> rdma_devices() const;
  std::set<int> pod_indexes() const;
};

/// Thrown by a check that lacks the means to judge.
struct Unknowable {
  std::string why;
};

struct Fault {
  std::string cause;
  std::string fix;
};

using Faults = std::vector<Fault>;

struct Check {
  std::string name;
  /// What a pass means.
  std::string claim;
  std::function<Faults(const Patient&)> run;
  /// The daemon's warnings that this check also reports.
  std::vector<std::string> warning_codes;
};

/// For a check that reports the daemon's warnings, and nothing of its own.
Faults only_the_daemon_knows(const Patient& patient);

std::vector<Check> host_checks();
std::vector<Check> link_checks();
std::vector<Check> firewall_checks();
std::vector<Check> selinux_checks();
std::vector<Check> machine_checks();
std::vector<Check> poplar_checks();

/// One item for each check, with its name, result, claim and faults.
Json examine(const Patient& patient);

}  // namespace gcipu
