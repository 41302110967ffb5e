#include "ctl/base/system/interrupt.hpp"
#include "ctl/cmd/rack_tool/rack_run.hpp"
#include "ctl/ops/tend.hpp"
#include "ctl/ops/upgrade/upgrade.hpp"

namespace gcipu {
namespace {

struct UpgradeRequest : UpgradeOptions {
  std::string release;
  bool unlock = false;
  std::string time;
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

/// Makes now each refusal that the upgrade would make then.
void wait_for_booking(RackRun& run, const UpgradeRequest& request,
                      std::optional<Booking>& booking) {
  Consent consent = run.options.consent;
  consent.dry_run = consent.waits_for_jobs = true;
  JobGuard trial(run.site, run.console, consent);
  const Release release = required(choose_release(request.release, run.site.status()));
  const UpgradePlan plan = plan_upgrade(Rack(run.site), run.units, release, request);
  plan.show(run.console);
  clear_upgrade(trial, plan, Caution::unless_idle);
  if (!request.allows_unchecked_path && !plan.check(run.site.status()).empty())
    throw NoConsent("nothing was booked",
                    "if the release notes allow it, give --allow-unchecked-path");
  if (trial.lacks_consent)
    throw NoConsent("more than Slurm's jobs may be in the way", "if you mean it, give --yes");
  outlive_logout();
  outlive_terminal();
  booking.emplace(request.time);
  run.console.say(
      fmt::format("The pod is booked for {}. To cancel, run `scontrol delete ReservationName={}`.",
                  timestamp(booking->start), booking->name));
  booking->wait();
}

int upgrade_machines(RackRun& run, UpgradeRequest request) {
  catch_interrupts();
  request.tool_flags = run.options.tool_flags;
  request.allows_unchecked_path |= run.options.consent.yes;
  Consent consent = run.options.consent;
  consent.waits_for_jobs |= !request.time.empty();
  std::optional<Booking> booking;
  JobGuard guard(run.site, run.console, consent);
  std::optional<UpgradePlan> plan;
  const auto print = [&](const Json& error) {
    Json result = plan ? plan->report() : Json{{"release", nullptr}, {"units", Json::array()}};
    result.update({{"error", error}, {"impact", encode(guard.impact)}});
    if (run.options.as_json) std::puts(to_text(result, 2).c_str());
  };
  try {
    if (!request.time.empty() && !guard.consent.dry_run && !request.unlock)
      wait_for_booking(run, request, booking);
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
      {"--at TIME", &given.time, "Book the pod in Slurm, and upgrade then"},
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
