#include "ctl/upgrade/upgrade.hpp"

#include <algorithm>
#include <set>

#include "common/files.hpp"
#include "ctl/system/interrupt.hpp"
#include "ctl/system/parallel.hpp"
#include "ctl/system/peek.hpp"
#include "ctl/terminal/table.hpp"
#include "ctl/upgrade/machine_run.hpp"
#include "ctl/views/views.hpp"

namespace gcipu {
namespace {

/// Indexes into the plan. Each batch starts once the one before it is verified.
std::vector<std::vector<size_t>> batches_of(const UpgradePlan& plan) {
  std::vector<size_t> followed;
  std::vector<size_t> waiting;
  for (size_t i = 0; i < plan.machines.size(); ++i) {
    if (plan.machines[i].action == Action::follow) followed.push_back(i);
    if (plan.machines[i].is_written()) waiting.push_back(i);
  }
  // The master holds V-IPU's records, so it is not the one to try a release on.
  std::stable_partition(waiting.begin(), waiting.end(),
                        [&](size_t i) { return !plan.machines[i].unit.master; });
  std::vector<std::vector<size_t>> batches;
  if (!followed.empty()) batches.push_back(followed);
  const std::string& order = plan.options.order;
  for (auto next = waiting.begin(); next != waiting.end(); next += std::ssize(batches.back())) {
    const bool alone = order == "serial" || (order == "one-first" && batches.empty());
    batches.emplace_back(next, alone ? next + 1 : waiting.end());
  }
  return batches;
}

void show_outcomes(const std::vector<MachineReport>& units, Console& console) {
  Table table({"UNIT", "RUNS", "OUTCOME"});
  for (auto unit = units.rbegin(); unit != units.rend(); ++unit) {
    const Tone tone = unit->outcome == Outcome::verified ? Tone::good
                      : unit->outcome == Outcome::failed ? Tone::bad
                                                         : Tone::plain;
    table.add({{shown(unit->unit)},
               {unit->running ? shown(unit->running->str()) : "unknown"},
               {shown(unit->outcome), tone}});
  }
  console.show("\n" + table.str());
}

/// With `force`, a log that cannot be read is taken to have no writer.
bool writer_runs(const std::string& log, bool force) {
  try {
    return Writer(log).is_running();
  } catch (const Error&) {
    if (!force || (exists(log) && access(log.c_str(), R_OK) < 0)) throw;
    return false;
  }
}

/// Marks as failed each write whose writer has gone, apart from those that `followed` names.
void settle_writes(Client& daemon, const std::set<int>& followed = {}, bool force = false) {
  const api::Status status = daemon.call(api::GetStatus{});
  for (const api::Write& write : status.writes) {
    if (write.state != api::WriteState::writing || followed.contains(write.unit)) continue;
    if (writer_runs(write.log, force))
      throw Error(fmt::format("unit {}'s writer is still running", write.unit),
                  "run `rack_tool upgrade`, which waits for it");
    daemon.call(api::EndWrite{.unit = write.unit, .verified = false});
  }
}

}  // namespace

Fd claim_upgrade(const std::string& release_folder) {
  Fd lock = try_lock_folder(release_folder);
  if (!lock)
    throw Error("another upgrade, or a command of the release's tool, is running", "wait for it");
  return lock;
}

void carry_out(const UpgradePlan& plan, const Rack& rack, Console& console, UpgradeReport& report) {
  outlive_terminal();
  const auto daemon = rack.daemon();
  std::vector<MachineReport>& units = report.units;
  std::set<int> followed;
  for (size_t i = 0; i < units.size(); ++i) {
    units[i].outcome = plan.machines[i].is_written() ? Outcome::not_started : Outcome::skipped;
    if (plan.machines[i].writer) followed.insert(plan.machines[i].number);
  }
  put_in_use(plan.release, *daemon);
  daemon->call(api::BeginMaintenance{"upgrade to " + plan.release.version.str()});
  settle_writes(*daemon, followed);

  const auto any_is = [&](Outcome outcome) {
    return std::ranges::any_of(units,
                               [&](const MachineReport& unit) { return unit.outcome == outcome; });
  };
  // That is no trial of the whole release, and not what was asked for now.
  const auto followed_partial = [&] {
    return !plan.options.is_partial && any_is(Outcome::written);
  };
  try {
    for (const auto& batch : batches_of(plan)) {
      if (any_is(Outcome::failed) || any_is(Outcome::writing) || followed_partial()) break;
      in_parallel(batch.size(), [&](size_t i) {
        upgrade_machine(plan, plan.machines[batch[i]], rack, console, units.at(batch[i]));
      });
    }
  } catch (const Interrupted&) {
    console.say("No further machine is started. A write that has begun goes on.", Tone::caution);
  }
  show_outcomes(units, console);
  if (any_is(Outcome::writing))
    throw Error("a write is not finished, so the pod stays locked",
                "run the same command again to go on, or `rack_tool upgrade --unlock` to give up");
  settle_writes(*daemon);
  daemon->call(api::EndMaintenance{});
  check_interrupt();
  if (any_is(Outcome::failed))
    throw Error("the upgrade failed", "mend the above, and run this again");
  if (followed_partial())
    throw Error("the earlier write has ended, but it was of some images only", "run this again");
  if (any_is(Outcome::written))
    console.say("No version shows those images, so it was only checked that the machines answer.",
                Tone::caution);
}

void give_up_upgrade(Client& client, bool force) {
  const std::string folder = folder_in_use(client.call(api::GetStatus{}));
  const Fd claim = exists(folder) ? claim_upgrade(folder) : Fd();
  settle_writes(client, {}, force);
  client.call(api::EndMaintenance{});
}

}  // namespace gcipu
