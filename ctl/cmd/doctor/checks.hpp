#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/error.hpp"
#include "common/host/kernel_view.hpp"
#include "common/settings/settings.hpp"
#include "ctl/base/client/client.hpp"
#include "ctl/machines/rack.hpp"

namespace gcipu {

/// A check throws this when it lacks the means to judge.
struct CannotCheck {
  std::string why;
};

/// What one login to each gateway has shown.
struct GatewayVisit {
  /// This is not set if the caller cannot log in, and `why_not` then says why.
  std::optional<Rack> rack;
  std::string why_not;
  std::vector<api::Failure> failures;
  /// How many seconds each unit's gateway is ahead of the host.
  std::map<int, int64_t> clock_errors;
};

GatewayVisit visit_gateways(const Site& site, const api::Status& status);

/// What the checks look at.
struct Facts {
  /// The path of the daemon's socket.
  std::string control_path;
  std::string settings_path;
  KernelView kernel;
  std::optional<Settings> settings_if_good;
  std::optional<Error> settings_fault;
  std::optional<api::Status> status_if_running;
  GatewayVisit gateways{.why_not = "the daemon is not running"};
  /// How many seconds each unit's BMC is ahead of the host.
  std::map<int, int64_t> bmc_clock_errors;

  /// These two throw CannotCheck if the fact is missing.
  const Settings& settings() const;
  const api::Status& status() const;
  bool is_switched() const { return settings_if_good && settings_if_good->is_switched(); }
  /// Throws CannotCheck on an observer.
  void require_manager() const {
    if (settings_if_good && settings_if_good->is_observer())
      throw CannotCheck{"this host only observes"};
  }
  /// The pod's links that the host has now, under their present names.
  std::vector<const KernelLink*> links() const;
};

using Faults = std::vector<api::Failure>;

struct Check {
  std::string name;
  /// What a pass means.
  std::string claim;
  /// Adds each fault that it finds. It may instead throw its one fault as an Error.
  void (*run)(const Facts&, Faults&);
  /// The daemon's warnings that this check also reports.
  std::vector<std::string> warning_codes;
  /// A warning about what this check looks at for itself. It counts only if the check is skipped.
  std::string own_warning_code;
};

/// The `run` of a check that only reports the daemon's warnings. It is skipped with no daemon.
inline void only_warnings(const Facts& facts, Faults& /*faults*/) { facts.status(); }

/// Whether `target` answers an ICMP echo of `packet_bytes`, sent on `link` alone. One that is
/// larger than the link's MTU goes in fragments. Throws CannotCheck if this user may not send one.
bool answers_echo(const Facts& facts, const std::string& link, Ipv4 target, int packet_bytes);

std::vector<Check> host_checks();
std::vector<Check> link_checks();
std::vector<Check> switch_checks();
std::vector<Check> firewall_checks();
std::vector<Check> selinux_checks();
std::vector<Check> machine_checks();
std::vector<Check> poplar_checks();
std::vector<Check> card_checks();
/// There is none on a host that does not run slurmd.
std::vector<Check> slurm_checks();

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

/// Writes a .tar.gz for support. It holds neither the credentials nor the state, and any password
/// that has strayed into another file is hidden.
void write_report(const std::string& path, const Facts& facts, const Findings& findings,
                  Client& client);

}  // namespace gcipu
