#pragma once

#include "common/settings/settings.hpp"
#include "ctl/base/terminal/command_line.hpp"
#include "ctl/ops/power.hpp"

// What the commands that can stop a job have in common.
namespace gcipu {

inline constexpr ValueCheck unit_number{"a unit's number", [](const std::string& text) {
                                          const int64_t number = parse_integer(text).value_or(0);
                                          return number >= 1 && number <= max_units;
                                        }};

inline std::vector<Option> with_consent(Consent& consent, std::vector<Option> options = {}) {
  append(options,
         std::vector<Option>{
             {"--dry-run", &consent.dry_run, "Show what it would do, and change nothing"},
             {"--yes", &consent.yes, "Do not ask first"},
             {"--allow-disruption", &consent.allows_disruption, "Consent to stopping running jobs"},
             {"--wait-for-jobs", &consent.waits_for_jobs, "Let the running jobs end first"}});
  return options;
}

/// Runs an operation, which may add keys to the result, and returns its exit status.
inline int run_guarded(const Site& site, Console& console, const Consent& consent, bool as_json,
                       const std::function<int(JobGuard&, Json& result)>& operation) {
  JobGuard guard(site, console, consent);
  Json result = Json::object();
  const int status = operation(guard, result);
  if (consent.dry_run) console.say("A dry run ends here.");
  result["impact"] = encode(guard.impact);
  if (as_json) std::puts(to_text(result, 2).c_str());
  return status;
}

inline std::vector<Option> power_options(PowerOptions& options) {
  return {{"--stagger S",
           [&](const std::string& value) { options.stagger = std::stod(value); },
           "Seconds between a rack's power-ons (2 if switched)",
           {.check = some_seconds}},
          {"--hard", &options.hard, "Cut the power, with no shutdown first"}};
}

inline int report_power(const std::vector<PowerResult>& units, Json& result) {
  result["units"] = encode(units);
  return find_by(units, &PowerResult::power, std::nullopt) != nullptr ? 1 : 0;
}

}  // namespace gcipu
