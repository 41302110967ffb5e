#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/error.hpp"
#include "common/host/kernel_view.hpp"
#include "common/settings.hpp"
#include "ctl/client/status.hpp"

namespace gcipu {

/// What the checks look at.
struct Facts {
  /// The daemon's socket.
  std::string control_path;
  KernelView kernel;
  std::optional<Settings> settings_if_good;
  std::optional<Error> settings_fault;
  std::optional<api::Status> status_if_running;

  /// Each throws CannotCheck when it is missing.
  const Settings& settings() const;
  const api::Status& status() const;
  /// Under their present names, without those that are missing.
  std::vector<const KernelLink*> pod_devices() const;
  std::vector<const KernelLink*> rdma_devices() const;
  std::set<int> pod_indexes() const;
};

/// Thrown by a check that lacks the means to judge.
struct CannotCheck {
  std::string why;
};

using Fault = api::Failure;
using Faults = std::vector<Fault>;

struct Check {
  std::string name;
  /// What a pass means.
  std::string claim;
  std::function<Faults(const Facts&)> run;
  /// The daemon's warnings that this check also reports.
  std::vector<std::string> warning_codes;
};

/// For a check that reports the daemon's warnings, and nothing of its own.
Faults only_warnings(const Facts& facts);

std::vector<Check> host_checks();
std::vector<Check> link_checks();
std::vector<Check> firewall_checks();
std::vector<Check> selinux_checks();
std::vector<Check> machine_checks();
std::vector<Check> poplar_checks();

BOOST_DEFINE_ENUM_CLASS(Verdict, pass, skip, fail)

struct CheckResult {
  std::string name;
  Verdict result{};
  std::string claim;
  std::optional<std::string> skipped_because;
  Faults faults;
};
BOOST_DESCRIBE_STRUCT(CheckResult, (), (name, result, claim, skipped_because, faults))

/// What `gcctl doctor --json` prints.
struct Findings {
  bool healthy = true;
  std::vector<CheckResult> checks;
};
BOOST_DESCRIBE_STRUCT(Findings, (), (healthy, checks))

Findings run_checks(const Facts& facts);

}  // namespace gcipu
