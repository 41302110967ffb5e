#include <set>

#include "common/files/peek.hpp"
#include "ctl/base/system/parallel.hpp"
#include "ctl/cmd/doctor/checks.hpp"

namespace gcipu {

GatewayVisit visit_gateways(const Site& site, const api::Status& status) {
  const std::string path = credentials_path();
  if (status.maintenance) return {.why_not = "the pod is locked"};
  if (access(path.c_str(), R_OK) != 0)
    return {.why_not =
                exists(path) ? "only root and gc-ipu may log in" : "there is no gateway password"};
  GatewayVisit visit;
  try {
    visit.rack.emplace(site);
  } catch (const Error&) {
    return {.why_not = "the passwords cannot be read"};
  }
  // The first gateway with each password goes alone, so that a wrong one fails only one login.
  std::vector<Remote> firsts;
  std::vector<Remote> rest;
  std::set<Login> seen;
  for (const api::Unit& unit : status.units) {
    const Remote gateway = visit.rack->part_of(unit, api::Role::gateway);
    if (is_disabled(unit) || !is_up(unit.gateway) || gateway.login().password.empty()) continue;
    (seen.insert(gateway.login()).second ? firsts : rest).push_back(gateway);
  }
  if (firsts.empty()) return {.why_not = "no gateway with a password on file answers"};

  std::mutex mutex;
  std::set<Login> refused;
  const auto read_clock = [&](Remote& gateway) {
    try {
      const Printout printout = gateway.ask("clock", {}, std::chrono::seconds(30));
      const auto seconds = parse_integer(trim(printout.finished.out));
      if (!seconds || *seconds < 0) printout.reject("this is not a number of seconds");
      const std::lock_guard lock(mutex);
      visit.clock_errors[gateway.unit.value()] = *seconds - std::time(nullptr);
    } catch (const Error& error) {
      const std::lock_guard lock(mutex);
      visit.failures.push_back({error.what(), error.fix()});
      if (dynamic_cast<const PasswordRefused*>(&error) != nullptr) refused.insert(gateway.login());
    }
  };
  in_parallel(firsts.size(), [&](size_t i) { read_clock(firsts[i]); });
  std::erase_if(rest, [&](const Remote& gateway) { return refused.contains(gateway.login()); });
  in_parallel(rest.size(), [&](size_t i) { read_clock(rest[i]); });
  std::ranges::sort(visit.failures, natural_less, &api::Failure::message);
  return visit;
}

}  // namespace gcipu
