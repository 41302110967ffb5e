#include "ctl/ops/upgrade/upgrade.hpp"

#include <sys/file.h>

#include "common/files/peek.hpp"
#include "common/settings/settings.hpp"
#include "ctl/base/system/interrupt.hpp"
#include "ctl/base/system/parallel.hpp"
#include "ctl/base/views/views.hpp"

namespace gcipu {
namespace {

void show_outcomes(const UpgradePlan& plan, Console& console, bool is_large) {
  Table table({"UNIT", "RUNS", "OUTCOME"});
  for (const MachineUpgrade& machine : plan.machines) {
    const Tone tone = machine.outcome == Outcome::verified ? Tone::good
                      : machine.outcome == Outcome::failed ? Tone::bad
                                                           : Tone::plain;
    table.add_on_top(
        {shown(machine.unit), shown(machine.running_text()), {shown(machine.outcome), tone}});
  }
  console.show("\n" + table.str());
  if (!is_large) return;
  Words counts;
  for (const auto& [outcome, name] : enumerators<Outcome>) {
    const auto machines =
        filtered(plan.machines, [outcome = outcome](auto& m) { return m.outcome == outcome; });
    if (!machines.empty())
      counts.push_back(
          fmt::format("{} {}", name, as_ranges(transformed(machines, &MachineUpgrade::unit))));
  }
  console.say("Units: " + join(counts, "; ") + ".");
}

/// With `force`, a log that has gone, or is not a writer's, is taken to have no writer.
bool writer_runs(const std::string& log, bool force) try {
  return Writer(log).is_running();
} catch (const Error&) {
  if (!force || (exists(log) && access(log.c_str(), R_OK) < 0)) throw;
  return false;
}

/// Marks as failed each write whose writer has gone, apart from those of the `followed` units.
void settle_writes(Client& daemon, const std::vector<int>& followed = {}, bool force = false) {
  const api::Status status = daemon.call(api::GetStatus{});
  for (const api::Write& write : status.writes) {
    if (write.state != api::WriteState::writing || contains(followed, write.unit)) continue;
    if (writer_runs(write.log, force))
      throw Error(fmt::format("unit {}'s writer is still running", write.unit),
                  "run `rack_tool upgrade`, which waits for it");
    daemon.call(api::EndWrite{.unit = write.unit, .verified = false});
  }
}

}  // namespace

Fd lock_release(const Client& daemon) {
  Fd lock = daemon.open_lock(release_lock_suffix, "use a release on the pod");
  if (flock(lock.get(), LOCK_EX | LOCK_NB) == 0) return lock;
  throw Error("another upgrade, or a command of the release's tool, is running", "wait for it");
}

void check_upgrade_path(JobGuard& guard, const UpgradePlan& plan) {
  const Consent& consent = guard.consent;
  if (const std::string unchecked = plan.check(guard.site.status()); !unchecked.empty()) {
    guard.console.warn(fmt::format(
        "Note: {}. Only the release notes say which versions a release may follow.", unchecked));
    if (!plan.options.allows_unchecked_path && !consent.dry_run &&
        !guard.console.confirm("Do they allow it?", false)) {
      throw NoConsent(unchecked + ", so nothing was written",
                      "give their list to `rack_tool release add FOLDER --upgrades-from`, or give "
                      "--allow-unchecked-path");
    }
  }
}

bool clear_upgrade(JobGuard& guard, const UpgradePlan& plan, Caution caution) {
  check_upgrade_path(guard, plan);
  const std::vector<int> units = numbers_of(plan.units_to_write());
  if (units.empty()) return !guard.consent.dry_run;
  if (!guard.clear({.task = "upgrade " + name_units(units),
                    .units = units,
                    .caution = caution,
                    .may_run_locked = true}))
    return false;
  outlive_logout();
  return true;
}

void carry_out(UpgradePlan& plan, const Rack& rack, Console& console) {
  outlive_terminal();
  Client& daemon = rack.daemon();
  std::vector<int> followed;
  for (MachineUpgrade& machine : plan.machines) {
    machine.outcome = machine.is_to_be_written() ? Outcome::not_started : Outcome::skipped;
    if (machine.writer) followed.push_back(machine.unit);
  }
  std::vector<int> locked = numbers_of(plan.units_to_write());
  append(locked, followed);
  put_in_use(plan.release, daemon);
  daemon.call(api::LockUnits{"upgrade to " + plan.release.version.str(), locked});
  settle_writes(daemon, followed);

  // An earlier run's partial write does not show that the whole release works on a machine.
  const auto followed_partial = [&] {
    return !plan.options.is_partial() && plan.has(Outcome::written);
  };
  try {
    for (const auto& batch : plan.batches()) {
      if (plan.has(Outcome::failed) || plan.has(Outcome::writing) || followed_partial()) break;
      in_parallel(
          batch.size(), [&](size_t i) { upgrade_machine(plan, *batch[i], rack, console); },
          max_units);
    }
  } catch (const Interrupted&) {
    console.warn("No further machine is started. A write that has begun goes on.");
  }
  show_outcomes(plan, console, is_switched(rack.status()));
  if (plan.has(Outcome::writing))
    throw Error("a write is not finished, so the pod stays locked",
                "run the same command again to go on, or `rack_tool upgrade --unlock` to give up");
  settle_writes(daemon);
  daemon.call(api::EndMaintenance{});
  check_interrupt();
  if (plan.has(Outcome::failed))
    throw Error("the upgrade failed", "mend the above, and run this again");
  if (followed_partial())
    throw Error("the earlier write has ended, but it was of some images only", "run this again");
  if (plan.has(Outcome::written))
    console.warn("No version shows those images, so it was only checked that the machines answer.");
}

void give_up_upgrade(Client& daemon, bool force) {
  // If the daemon is down, that is the error to give, and not that its lock is missing.
  daemon.call(api::GetVersion{});
  const Fd lock = lock_release(daemon);
  settle_writes(daemon, {}, force);
  daemon.call(api::EndMaintenance{});
}

}  // namespace gcipu
