#include "ctl/ops/pod_changes.hpp"

#include "ctl/vipu/partitions.hpp"

namespace gcipu {
namespace {

/// Naming a partition of one's own is consent enough.
bool clear_partition(JobGuard& guard, const char* verb, const std::string& name) {
  if (!guard.consent.dry_run)
    guard.site.daemon->open_lock(partitions_lock_suffix, "change partitions");
  // The lock is let go before the question, since Slurm's jobs would wait for the answer.
  require_partition(Partitions(Rack(guard.site)).list(), name);
  return guard.clear({.task = fmt::format("{} the partition {}", verb, printable(name)),
                      .caution = Caution::unless_own,
                      .partitions = Words{name},
                      .may_run_locked = true});
}

bool clear_settings(JobGuard& guard, const Words& pending) {
  return guard.clear(
      {.task = "apply the settings",
       .units = numbers_of(guard.site.status().units),
       .effects = transformed(pending, [](auto& change) { return printable(change, 400); })});
}

}  // namespace

void preview_reload(JobGuard& guard, const std::optional<std::string>& draft) {
  const Words pending = guard.site.daemon->call(api::PreviewReload{draft}).pending;
  if (pending.empty()) return guard.console.say("These settings would stop no job.");
  clear_settings(guard, pending);
}

std::optional<api::Reload::Reply> reload_settings(JobGuard& guard) {
  const Consent& consent = guard.consent;
  if (consent.dry_run) {
    preview_reload(guard);
    return std::nullopt;
  }
  const bool may_disrupt = consent.is_given() || consent.waits_for_jobs;
  if (may_disrupt) require_unlocked(guard.site.status());
  // This applies what stops no job, and shows whether anything else is left.
  auto reply = guard.site.daemon->call(api::Reload{});
  if (reply.pending.empty() || !may_disrupt) return reply;
  clear_settings(guard, reply.pending);
  if (consent.waits_for_jobs && guard.site.daemon->call(api::Reload{}).pending != reply.pending)
    throw Error("the settings have changed during the wait", "run this again");
  return guard.site.daemon->call(api::Reload{.allow_disruption = true});
}

std::optional<api::Done> replace_unit(JobGuard& guard, int unit) {
  if (!guard.clear({fmt::format("replace unit {}", unit), {unit}, Caution::unless_own}))
    return std::nullopt;
  return guard.site.daemon->call(api::ReplaceUnit{unit});
}

void say_what_disabling_costs(Client& daemon, const std::vector<int>& units, Console& console) {
  if (daemon.call(api::GetImpact{units}).impact.stops_controller)
    console.warn(
        "The V-IPU controller runs on the master, so no job starts while that is disabled.");
}

bool remove_partition(JobGuard& guard, const std::string& name) {
  if (!clear_partition(guard, "remove", name)) return false;
  Partitions(Rack(guard.site)).remove(name);
  return true;
}

bool reset_partition(JobGuard& guard, const std::string& name) {
  if (!clear_partition(guard, "reset", name)) return false;
  with_progress(guard.console, "resetting its IPUs",
                [&] { Partitions(Rack(guard.site)).reset(name); });
  return true;
}

bool test_cluster(JobGuard& guard) {
  const Rack rack(guard.site);
  Gateway master = find_controller(rack);
  const Words clusters = master.controller.active ? names_of(master.clusters()) : Words();
  if (clusters.empty())
    throw Error("there is no cluster to test", "make one with `sudo direct-attach-setup install`");
  // This also tells the guard that there is a controller to ask.
  Partitions(rack).list();
  if (!guard.clear({"test the cluster", numbers_of(rack.status().units), Caution::unless_idle}))
    return false;
  master.give_all_back();
  for (const std::string& cluster : clusters) master.test_cluster(guard.console, cluster);
  return true;
}

}  // namespace gcipu
