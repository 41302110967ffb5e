#include "ctl/base/system/interrupt.hpp"
#include "ctl/cmd/rack_tool/rack_run.hpp"
#include "ctl/ops/tend.hpp"
#include "ctl/ops/upgrade/upgrade.hpp"

namespace gcipu {
namespace {

struct UpgradeRequest : UpgradeOptions {
  std::string release;
  bool unlock = false;
};

/// One machine's failure must not leave the others with controllers of their own.
void carry_out_or_mend(JobGuard& guard, UpgradePlan& plan, const Rack& rack) try {
  carry_out(plan, rack, guard.console);
} catch (const Error&) {
  check_interrupt();
  if (plan.has(Outcome::writing)) throw;
  const auto is_verified = [](auto& machine) { return machine.outcome == Outcome::verified; };
  try {
    mend_vipu(guard, transformed(filtered(plan.machines, is_verified), &MachineUpgrade::unit),
              Caution::unless_idle);
  } catch (const Error& error) {
    guard.console.report("V-IPU is not mended yet", error);
  }
  throw;
}

/// Leaves its plan in `made` for the report, even if it throws.
void plan_and_upgrade(JobGuard& guard, const std::vector<api::Unit>& units,
                      const UpgradeRequest& request, std::optional<UpgradePlan>& made) {
  Console& console = guard.console;
  Client& daemon = *guard.site.daemon;
  if (request.unlock) {
    give_up_upgrade(daemon, request.force);
    return console.say("The pod is not locked.");
  }
  const Release release = required(choose_release(request.release, guard.site.status()));
  const Fd lock = guard.consent.dry_run ? Fd() : lock_release(daemon);
  const Rack rack(guard.site);
  UpgradePlan& plan = made.emplace(plan_upgrade(rack, units, release, request));
  plan.show(console);
  if (!clear_upgrade(guard, plan, Caution::unless_idle)) return console.say("A dry run ends here.");
  if (plan.count_writes() > 0 || rack.status().maintenance) {
    carry_out_or_mend(guard, plan, rack);
  } else if (!plan.has(Action::unknown)) {
    put_in_use(release, daemon);
    console.say("There is nothing to write.", Tone::good);
  }
  // An earlier run may have written machines, and then have stopped.
  const auto needs_mending = [&](const api::Unit& unit) {
    const MachineUpgrade* machine = find_by(plan.machines, &MachineUpgrade::unit, unit.unit);
    return machine != nullptr &&
           (machine->log || (unit.out_of_service && unit.out_of_service->trial_due));
  };
  mend_vipu(guard, numbers_of(filtered(guard.site.status().units, needs_mending)),
            Caution::unless_idle);
  if (plan.has(Action::unknown))
    throw Error("not every machine is known to run " + release.version.str(), "see the note above");
}

int upgrade_machines(RackRun& run, UpgradeRequest request) {
  catch_interrupts();
  request.tool_flags = run.options.tool_flags;
  request.allows_unchecked_path |= run.options.consent.yes;
  JobGuard guard(run.site, run.console, run.options.consent);
  std::optional<UpgradePlan> plan;
  const auto print = [&](const Json& error) {
    Json result = plan ? plan->report() : Json{{"release", nullptr}, {"units", Json::array()}};
    result.update({{"error", error}, {"impact", encode(guard.impact)}});
    if (run.options.as_json) std::puts(to_text(result, 2).c_str());
  };
  try {
    plan_and_upgrade(guard, run.units, request, plan);
  } catch (const Error& error) {
    print(error_json(error));
    throw;
  }
  print(nullptr);
  return 0;
}

}  // namespace

Verb upgrade_command() {
  static UpgradeRequest given;
  const auto pass_on = [](const char* flag) {
    return [flag] { machine_options().tool_flags.emplace_back(flag); };
  };
  const OptionRules seconds{.maximum = one_day};
  std::vector<Option> options = stopping_jobs();
  // clang-format off
  append(options, std::vector<Option>{
      {"--release VERSION", &given.release, "This one, which is then in use"},
      {"--allow-unchecked-path", &given.allows_unchecked_path, "The release notes allow this step"},
      {"--force", &given.force, "Write even if current, or unknown"},
      {"--order", &given.order, "one-first (the default), serial or parallel",
       {.choices = {"one-first", "serial", "parallel"}}},
      fan_out_option(given.fan_out),
      {"--write-timeout S", &given.write_timeout, "Seconds until a writer is reported (7200)", seconds},
      {"--boot-timeout S", &given.boot_timeout, "Seconds for a machine to come back (900)", seconds},
      {"--unlock", &given.unlock, "Give up an upgrade that was cut short", {.excludes = "--dry-run"}},
      passed_on("--component LIST", "Write only these"),
      {"--golden", pass_on("--golden"), "Write the golden images"},
      passed_on("--gw-root-overlay DIR", "Files for each gateway's root", {.is_folder = true}),
      {"--sftp", pass_on("--sftp"), "Copy the images by SFTP"}});
  // clang-format on
  return on_machines("upgrade", "Bring the machines to the release in use", "--dry-run", options,
                     [](RackRun& run) { return upgrade_machines(run, given); });
}

}  // namespace gcipu
