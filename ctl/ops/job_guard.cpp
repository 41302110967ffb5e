#include "ctl/ops/job_guard.hpp"

#include "common/files/peek.hpp"
#include "common/settings/settings.hpp"
#include "ctl/base/system/interrupt.hpp"
#include "ctl/base/views/views.hpp"
#include "ctl/ops/tend.hpp"
#include "ctl/vipu/partitions.hpp"

namespace gcipu {
namespace {

using namespace std::chrono_literals;

/// Returns why the daemon did not take it, if it did not. The daemon may be restarting, or be what
/// is being installed, and Slurm's drain holds meanwhile.
std::optional<Error> send_hold(Client& daemon, const std::set<int>& units,
                               const std::string& task = "end") try {
  constexpr size_t longest_task = 120;
  daemon.call(
      api::HoldUnits{shown(getpid()), {units.begin(), units.end()}, task.substr(0, longest_task)});
  return std::nullopt;
} catch (const Error& error) {
  return error;
}

}  // namespace

void JobGuard::check_flags() const {
  if (!consent.waits_for_jobs || scheduler_.shares_pod()) return;
  throw Error("--wait-for-jobs needs Slurm, and its hooks have not run on this host",
              "see `gcctl export slurm`, or leave the flag out");
}

bool JobGuard::clear(const Operation& operation) {
  auto status = status_from(*site.daemon);
  if (status && !operation.may_run_locked) require_unlocked(*status);
  // Without Slurm, a job is known only by its partition on the machines.
  if (!has_waited_ && (!status || operation.units.empty() || operation.partitions)) check_flags();
  // This shows whether the caller is an admin, before anything is asked of them.
  if (!consent.dry_run && held_.empty()) {
    const auto refusal = send_hold(*site.daemon, {});
    if (refusal && refusal->kind() == ErrorKind::not_permitted) throw Error(*refusal);
  }

  impact = {operation.units, operation.partitions.value_or(Words())};
  Listing listing = operation.partitions ? Listing::fresh : Listing::on_record;
  if (status && !operation.partitions) {
    listing = refresh_partitions(*status, operation.caution);
    impact = site.daemon->call(api::GetImpact{operation.units}).impact;
    status = site.status();
  }
  const api::Status pod = status.value_or(api::Status{});
  show_impact(operation, pod, listing);
  lacks_consent = !consent.is_given() && needs_consent(operation, pod, listing);
  if (consent.dry_run) return false;

  if (lacks_consent &&
      !console.confirm(fmt::format("Stop any job, and {}?", operation.task), false)) {
    const bool is_idle = listing == Listing::fresh && impact.partitions.empty();
    throw NoConsent(
        is_idle
            ? fmt::format("it takes consent to {}, so nothing was done", operation.task)
            : fmt::format("it would stop running jobs to {}, so that was not done", operation.task),
        "if you mean it, give --yes or --allow-disruption");
  }
  if (!operation.units.empty()) {
    hold(operation);
    const auto goes_on = [&](const api::Unit& unit) {
      return !unit.out_of_service && !held_.contains(unit.unit);
    };
    const bool leaves_room = !impact.stops_controller && std::ranges::any_of(pod.units, goes_on);
    leaves_room ? withhold(pod) : drain(operation.task);
  }
  if (listing == Listing::fresh && !operation.partitions && !consent.is_given())
    refuse_latecomers(operation, in_the_way(pod));
  if (consent.waits_for_jobs) wait_for_jobs();
  has_waited_ = consent.waits_for_jobs;
  return true;
}

JobGuard::Listing JobGuard::refresh_partitions(const api::Status& status, Caution caution) {
  // A gateway that hangs may be the very reason for the work, so it is asked only if that decides.
  const bool decides = consent.dry_run || !consent.is_given();
  if (!decides || (!has_vipu(status) && caution != Caution::unless_script_finds_no_job))
    return Listing::on_record;
  try {
    Partitions partitions{Rack(site)};
    if (!site.clock->poll_until(10s, [&] { return partitions.try_lock(); })) {
      console.warn("Another tool is changing the partitions now.");
      return Listing::changing;
    }
    partitions.list({}, 10s);
    return Listing::fresh;
  } catch (const Error& error) {
    check_interrupt();
    if (has_vipu(status))
      console.warn("The partitions cannot be listed now: " + lines_of(error.what()).front() + ".");
    return Listing::on_record;
  }
}

void JobGuard::show_impact(const Operation& operation, const api::Status& status, Listing listing) {
  if (!operation.effects.empty()) console.warn("That stops any job that is running on the pod:");
  for (const std::string& effect : operation.effects) console.say("  - " + effect);
  const auto broken = filtered(status.partitions, [&](const api::Partition& partition) {
    return contains(impact.partitions, partition.name);
  });
  const std::string age =
      listing == Listing::fresh ? "" : ", by the list of " + shown(status.partitions_listed);
  if (!broken.empty()) {
    console.warn(fmt::format("This breaks {}{}:", counted(broken.size(), "partition"), age));
    console.show(partitions_view(broken));
  } else if (listing == Listing::fresh && !operation.partitions) {
    console.say(fmt::format("No partition uses {}.", name_units(impact.units)));
  }
  if (impact.stops_controller)
    console.warn("The V-IPU controller goes too, so no job can start on any unit meanwhile.");
}

Words JobGuard::in_the_way(const api::Status& status) const {
  // We do not know that a job outlives its controller.
  const Words at_risk = impact.stops_controller ? names_of(status.partitions) : impact.partitions;
  return filtered(at_risk, [&](const std::string& name) {
    if (!consent.waits_for_jobs) return true;
    if (scheduler_.shares_pod()) return !slurm::is_job_partition(name);
    const auto* partition = find_by(status.partitions, &api::Partition::name, name);
    return partition == nullptr || is_installers(*partition) || partition->broken.has_value();
  });
}

/// Others could make partitions until the units were held, and no consent covers those.
void JobGuard::refuse_latecomers(const Operation& operation, const Words& known) {
  refresh_partitions(site.status(), operation.caution);
  impact = site.daemon->call(api::GetImpact{operation.units}).impact;
  for (const std::string& name : in_the_way(site.status())) {
    if (!contains(known, name))
      throw NoConsent(fmt::format("the partition {} has just been made", name), "run this again");
  }
}

bool JobGuard::needs_consent(const Operation& operation, const api::Status& status,
                             Listing listing) const {
  const Words at_risk = in_the_way(status);
  if (listing == Listing::changing) return true;
  const bool is_idle = listing == Listing::fresh && at_risk.empty();
  if (is_idle && consent.waits_for_jobs) return false;
  if (operation.caution == Caution::always) return true;
  if (operation.caution == Caution::unless_idle) return !is_idle;

  const bool is_lenient = operation.caution == Caution::unless_script_finds_no_job;
  const auto is_anothers = [&](const std::string& name) {
    const auto* partition = find_by(status.partitions, &api::Partition::name, name);
    return partition == nullptr || !(partition->made_by == calling_account().name ||
                                     (is_lenient && is_installers(*partition)));
  };
  if (std::ranges::any_of(at_risk, is_anothers)) return true;
  if (!is_lenient) return false;
  const std::set<Ipv4> peers = site.connected_peers(ipuof_port);
  const api::Unit* busy = find_where(status.units, [&](const api::Unit& unit) {
    return contains(impact.units, unit.unit) && peers.contains(unit.rnic.address.value_or(Ipv4()));
  });
  if (busy != nullptr)
    console.warn(fmt::format("A job on this host is using unit {}.", busy->unit));
  const auto jobs = jobs_in_own_partition(site, impact.units);
  if (!jobs.empty()) console.warn(fmt::format("The IPUs show {}.", fmt::join(jobs, ", ")));
  return busy != nullptr || !jobs.empty() || console.can_ask();
}

void JobGuard::hold(const Operation& operation) {
  held_.insert(operation.units.begin(), operation.units.end());
  const auto renew = [&daemon = *site.daemon, units = held_, task = operation.task] {
    return send_hold(daemon, units, task);
  };
  renewal_ = site.clock->repeat(5s, renew);
  if (const auto failure = renew(); failure && failure->kind() != ErrorKind::unreachable)
    console.warn(fmt::format("The units are still in service: {}.", failure->what()));
}

void JobGuard::withhold(const api::Status& status) try {
  // The timer withholds the units too, so a controller that hangs is not waited for.
  if (!has_vipu(status) || has_warning(status, warn.controller_down)) return;
  Partitions partitions{Rack(site)};
  if (!site.clock->poll_until(10s, [&] { return partitions.try_lock(); })) return;
  partitions.list({}, 10s);
  partitions.withhold_unfit();
} catch (const Error& error) {
  check_interrupt();
  console.warn("Other hosts may still start jobs there: " + lines_of(error.what()).front() + ".");
}

void JobGuard::drain(const std::string& task) try {
  if (drain_ || !scheduler_.shares_pod()) return;
  drain_ = scheduler_.drain(*site.daemon, task);
  console.say("Slurm starts no more jobs on the pod.");
} catch (const Error& error) {
  // A pod may need its power cycled most when Slurm is down too.
  if (consent.waits_for_jobs) throw;
  console.warn(
      fmt::format("Slurm may still start jobs, since it could not be told: {}.", error.what()));
}

void JobGuard::wait_for_jobs() {
  if (!scheduler_.shares_pod())
    return wait_until_idle(
        site, impact.stops_controller ? numbers_of(site.status().units) : impact.units, console);
  Words awaited;
  const Words earlier = transformed(scheduler_.running_jobs(), &slurm::Job::id);
  const auto have_ended = [&] {
    const api::Status status = status_from(*site.daemon).value_or(api::Status{});
    const auto is_elsewhere = [&](const slurm::Job& job) {
      if (contains(impact.partitions, job.partition())) return false;
      if (impact.units.empty() || impact.stops_controller) return impact.units.empty();
      const auto* own = find_by(status.partitions, &api::Partition::name, job.partition());
      // A job that began just before the hold has a partition that we have not heard of.
      if (own == nullptr || own->units.empty()) return !contains(earlier, job.id);
      return std::ranges::find_first_of(own->units, impact.units) == own->units.end();
    };
    const Words ids = transformed(filtered(scheduler_.running_jobs(), std::not_fn(is_elsewhere)),
                                  &slurm::Job::id);
    if (std::exchange(awaited, ids) != ids && !ids.empty())
      console.progress("waiting for these jobs to end: " + join(ids));
    return ids.empty();
  };
  // IPUs cannot be withheld while a job has them, so another host's next job may have got them.
  const auto have_no_successor = [&] {
    const auto status = status_from(*site.daemon);
    if (drain_ || impact.units.empty() || !status) return true;
    withhold(*status);
    impact = site.daemon->call(api::GetImpact{impact.units}).impact;
    return have_ended();
  };
  site.clock->poll_until(
      std::chrono::years(1), [&] { return have_ended() && have_no_successor(); }, 2s);
}

void JobGuard::release() {
  renewal_.reset();
  if (!std::exchange(held_, {}).empty()) send_hold(*site.daemon, {});
  drain_.reset();
}

}  // namespace gcipu
