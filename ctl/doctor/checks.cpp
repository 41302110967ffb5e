#include "ctl/doctor/checks.hpp"

#include "ctl/survey/service.hpp"
#include "ctl/views/views.hpp"

namespace gcipu {
namespace {

/// Fills in all but the verdict.
CheckResult run_check(const Check& check, const Facts& facts) {
  CheckResult result{.name = check.name, .claim = check.claim};
  try {
    result.faults = check.run(facts);
  } catch (const CannotCheck& lack) {
    result.skipped_because = lack.why;
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::not_permitted) {
      result.skipped_because = error.what();
    } else {
      result.faults.push_back({error.what(), error.fix()});
    }
  }
  return result;
}

}  // namespace

const Settings& Facts::settings() const {
  if (!settings_if_good) throw CannotCheck{"the settings cannot be read"};
  return *settings_if_good;
}

const api::Status& Facts::status() const {
  if (!status_if_running) throw CannotCheck{"the daemon is not running"};
  return *status_if_running;
}

std::vector<const KernelLink*> Facts::pod_devices() const {
  std::vector<std::string> names;
  if (status_if_running) {
    for (const api::Link& link : status().links) names.push_back(link.name);
  } else {
    names = pod_links(settings());
  }
  std::vector<const KernelLink*> devices;
  for (const std::string& name : names) {
    if (const KernelLink* device = kernel.find(name)) devices.push_back(device);
  }
  return devices;
}

std::vector<const KernelLink*> Facts::rdma_devices() const {
  const std::string management = status_if_running ? management_link(status()) : settings().mgmt;
  auto devices = pod_devices();
  std::erase(devices, kernel.find(management));
  return devices;
}

std::set<int> Facts::pod_indexes() const {
  std::set<int> indexes;
  for (const KernelLink* link : pod_devices()) indexes.insert(link->index);
  return indexes;
}

Faults only_warnings(const Facts& facts) {
  facts.status();
  return {};
}

Findings run_checks(const Facts& facts) {
  std::vector<Check> checks;
  for (const auto group :
       {host_checks, link_checks, firewall_checks, selinux_checks, machine_checks, poplar_checks})
    append(checks, group());
  checks.push_back({"other-warnings", "the daemon has no other warning", only_warnings});

  auto unreported = facts.status_if_running.value_or(api::Status{}).warnings;
  Findings findings;
  for (const Check& check : checks) {
    CheckResult result = run_check(check, facts);
    std::vector<api::Warning> others;
    for (const api::Warning& warning : unreported) {
      if (&check == &checks.back() || contains(check.warning_codes, warning.code)) {
        result.faults.push_back({shown(warning.message), shown(warning.fix)});
      } else {
        others.push_back(warning);
      }
    }
    unreported = others;
    result.result = !result.faults.empty()   ? Verdict::fail
                    : result.skipped_because ? Verdict::skip
                                             : Verdict::pass;
    findings.healthy = findings.healthy && result.faults.empty();
    findings.checks.push_back(std::move(result));
  }
  return findings;
}

}  // namespace gcipu
