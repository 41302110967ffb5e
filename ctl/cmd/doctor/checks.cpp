#include "ctl/cmd/doctor/checks.hpp"

#include "ctl/base/views/views.hpp"
#include "ctl/host/survey/service.hpp"

namespace gcipu {
namespace {

/// Fills in all but the verdict.
CheckResult run_check(const Check& check, const Facts& facts) {
  CheckResult result{.name = check.name, .claim = check.claim};
  try {
    Faults faults;
    check.run(facts, faults);
    result.faults = faults;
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

std::vector<const KernelLink*> Facts::links() const {
  const auto names =
      status_if_running ? transformed(status().links, &api::Link::name) : pod_links(settings());
  auto found = transformed(names, [&](const std::string& name) { return kernel.find(name); });
  std::erase(found, nullptr);
  return found;
}

Findings run_checks(const Facts& facts) {
  std::vector<Check> checks;
  for (const auto group :
       {host_checks, link_checks, firewall_checks, selinux_checks, machine_checks, poplar_checks})
    append(checks, group());
  if (facts.is_switched()) append(checks, switch_checks());
  const bool has_pod = !facts.settings_if_good || facts.settings_if_good->has_pod();
  if (!has_pod)
    std::erase_if(checks, [](auto& one) {
      return one.name != "service" && one.name != "settings" && one.name != "selinux";
    });
  if (!has_pod || (facts.status_if_running && !facts.status().cards.empty()))
    append(checks, card_checks());
  append(checks, slurm_checks());
  checks.push_back({"other-warnings", "the daemon has no other warning", only_warnings});

  auto unreported = facts.status_if_running.value_or(api::Status{}).warnings;
  Findings findings;
  for (const Check& check : checks) {
    CheckResult result = run_check(check, facts);
    std::erase_if(unreported, [&](const api::Warning& warning) {
      if (warning.code == check.own_warning_code && !result.skipped_because) return true;
      if (&check != &checks.back() && !contains(check.warning_codes, warning.code)) return false;
      result.faults.push_back({shown(warning.message), shown(warning.fix)});
      return true;
    });
    result.result = !result.faults.empty()   ? Verdict::fail
                    : result.skipped_because ? Verdict::skip
                                             : Verdict::pass;
    findings.healthy = findings.healthy && result.faults.empty();
    findings.checks.push_back(std::move(result));
  }
  return findings;
}

}  // namespace gcipu
