#include "ctl/sched/slurm_upkeep.hpp"

#include <sys/stat.h>
#include <syslog.h>

#include "common/files/peek.hpp"
#include "ctl/machines/unattended.hpp"
#include "ctl/sched/scheduler.hpp"

namespace gcipu {
namespace {

slurm::Licences licences_of_pod(const std::string& pod) {
  const slurm::Licences all = pod.empty() ? slurm::Licences() : slurm::count_licences();
  slurm::Licences own = slurm::licences_for(pod, value_or_empty(all, pod));
  std::erase_if(own, [&](const auto& one) { return value_or_empty(all, one.first) != one.second; });
  return own;
}

Words lasting_terms(const slurm::Licences& licences) {
  return {"StartTime=now", "Duration=infinite", "Flags=LICENSE_ONLY",
          "Licenses=" + slurm::to_list(licences)};
}

/// One thing that the controller will not let go of must not stop the pod.
bool succeeds_or_logs(const std::function<void()>& work) try {
  work();
  return true;
} catch (const PasswordRefused&) {
  throw;
} catch (const Error& error) {
  tell_syslog(in_one_line(error));
  return false;
}

/// Such as "_3_9".
std::string units_out_in(const PodUse& use) {
  std::string units;
  for (const api::Unit& unit : use.units) {
    if (unit.out_of_service) units += fmt::format("_{}", unit.unit);
  }
  return units;
}

std::set<std::string> partitions_in_use(const std::vector<slurm::Job>& jobs) {
  std::set<std::string> names;
  for (const slurm::Job& job : jobs) {
    if (!job.is_pending()) names.insert(job.partition());
  }
  return names;
}

/// Each costs Slurm a call or two, so only the head of the queue is told.
void explain_waits(const slurm::Pool& pool, const std::string& fault) {
  int left = 8;
  for (const slurm::Job& job : pool.waiting()) {
    // The tasks of an array that have yet to start are one record, which has no handle.
    if (job.handle.find('[') != std::string::npos) continue;
    if (left-- == 0) return;
    const std::string note = slurm::note_in(slurm::read_comment(job));
    const std::string why = fault.empty() ? pool.why_waiting(job) : "waits for the pod: " + fault;
    if (note != why && (note.empty() || note.starts_with("waits"))) slurm::write_note(job, why);
  }
}

/// With no licences, only a drain keeps jobs from a pod that others have filled.
void require_room_for_slurm(PodUse use) {
  std::erase_if(use.partitions, [](auto& one) { return slurm::is_job_partition(one.name); });
  try {
    choose_spots(use, 1);
  } catch (const NoRoom&) {
    throw Error("every IPU is in a partition that is not Slurm's: " +
                join(names_of(use.partitions)));
  }
}

/// Slurm cannot be told to pass over one card. Returns whether it has one that does not work.
bool drain_for_card(const slurm::Node& node, const api::Status& status) {
  const auto is_card = [](const std::string& one) { return one.starts_with("ipu_card:"); };
  const api::Card* bad = find_where(
      status.cards, [](const api::Card& card) { return card.state > api::CardState::narrow_link; });
  if (bad == nullptr || (!status.units.empty() && std::ranges::none_of(node.resources, is_card)))
    return false;
  const std::string why = fmt::format("PCIe IPU {}: {}", bad->address, name_of(bad->state));
  if (node.is_ours_to_drain()) slurm::drain(node, slurm::health_mark, why);
  return true;
}

void remove_files_of_ended_jobs(const slurm::Node& node) {
  const Words files = names_in(slurm::run_folder);
  if (files.empty()) return;
  const auto in_use = partitions_in_use(slurm::list_jobs({"--nodelist=" + node.name}));
  for (const std::string& file : files) {
    if (!in_use.contains(slurm::Job{split(file, '.').front()}.partition()))
      unlink(job_file(file).c_str());
  }
}

}  // namespace

SlurmPod::SlurmPod(std::vector<slurm::Node> its_nodes)
    : nodes(std::move(its_nodes)),
      name(nodes.empty() ? "" : nodes.front().pod()),
      totals(licences_of_pod(name)) {
  if (nodes.empty())
    throw slurm::Failure("Slurm has no node for this host", "see `gcctl export slurm`");
}

std::optional<slurm::Licences> SlurmPod::reserved() const {
  const auto list = totals.empty() ? std::nullopt : slurm::read_reservation(name, "Licenses");
  return list ? std::optional(slurm::parse_licences(*list)) : std::nullopt;
}

void SlurmPod::reserve(const std::optional<slurm::Licences>& before,
                       const slurm::Licences& wanted) const {
  if (!before) {
    slurm::reserve(name, lasting_terms(wanted));
  } else if (*before != wanted) {
    slurm::ask({"scontrol", "update", "ReservationName=" + name, lasting_terms(wanted).back()});
  }
}

/// A machine that is full of jobs cannot be withheld in the controller, and an observer would give
/// it to the next job. So an empty reservation, such as "POD_without_3_9", names those that are
/// out.
/// "POD_without_all" closes the pod. Only the manager makes or deletes these.
void SlurmPod::tell_observers(const std::string& units) const {
  if (nodes.size() == 1) return;
  const std::string wanted = outage_prefix() + units;
  const Words known = slurm::list_reservations();
  if (wanted != outage_prefix() && !contains(known, wanted))
    slurm::reserve(wanted, lasting_terms({{name, 0}}));
  for (const std::string& old : known) {
    if (old.starts_with(outage_prefix()) && old != wanted)
      slurm::ask({"scontrol", "delete", "ReservationName=" + old});
  }
}

Words SlurmPod::outages() const {
  Words words;
  for (const std::string& reservation : slurm::list_reservations()) {
    if (reservation.starts_with(outage_prefix()))
      append(words, split(reservation.substr(outage_prefix().size()), '_'));
  }
  return words;
}

std::vector<int> SlurmPod::managers_outages(const api::Status& status) const {
  if (totals.empty() || status.role != api::HostRole::observer) return {};
  const Words out = outages();
  return filtered(numbers_of(status.units), [&](int unit) {
    return contains(out, "all") || contains(out, std::to_string(unit));
  });
}

slurm::Node SlurmPod::node_now() const {
  const auto now = slurm::nodes_of_pod();
  return now.empty() ? nodes.front() : now.front();
}

slurm::Pool SlurmPod::count(Partitions& partitions) const {
  for (int tries = 3;; --tries) {
    const auto before = reserved();
    // In this order, a job that has been given a partition is always in the list.
    slurm::Pool pool{name, partitions.survey(), slurm::list_jobs()};
    revoke_keys_of_ended_jobs(partitions);
    const auto in_use = partitions_in_use(pool.jobs);
    for (api::Partition& one : pool.use.partitions) {
      if (!slurm::is_job_partition(one.name) || in_use.contains(one.name)) continue;
      tell_syslog(fmt::format("removing the partition {}, whose job has ended", one.name));
      // If it stays, it counts as someone else's.
      one.name = succeeds_or_logs([&] { partitions.remove(one.name); }) ? "" : one.name + " (left)";
    }
    std::erase_if(pool.use.partitions, [](const api::Partition& one) { return one.name.empty(); });
    if (totals.empty()) return pool;
    if (partitions.status().role == api::HostRole::manager) tell_observers(units_out_in(pool.use));
    pool.use = without_units(pool.use, managers_outages(partitions.status()));
    // Another server may have counted meanwhile, and seen more than we did.
    const auto now = reserved();
    if (now != before && tries > 1) continue;
    reserve(now, pool.to_reserve(totals));
    return pool;
  }
}

void SlurmPod::turn_jobs_away(const std::string& fault) const {
  const auto status = status_from(*socket_client());
  const auto is_served = [](const api::Link& link) { return link.state == api::LinkState::up; };
  const bool speaks_for_pod =
      nodes.size() == 1 || (status && status->role == api::HostRole::manager &&
                            std::ranges::all_of(status->links, is_served));
  const auto before = reserved();
  const slurm::Node node = node_now();
  if (!totals.empty() && (speaks_for_pod || contains(outages(), "all"))) {
    if (speaks_for_pod) tell_observers("_all");
    reserve(before, totals);
    if (node.is_ours_to_resume()) slurm::resume(node);
    if (speaks_for_pod) explain_waits({name, {}, slurm::list_jobs()}, fault);
  } else if (node.is_ours_to_drain()) {
    slurm::drain(node, slurm::health_mark, fault);
  }
}

void revoke_keys_of_ended_jobs(Partitions& partitions) {
  std::optional<std::vector<slurm::Job>> jobs;
  const auto is_stale = [&](const std::string& user) {
    const std::string partition = split(user, '-').front();
    if (!slurm::is_job_partition(partition)) return false;
    // They are listed after the users, so a job that has been given a key is among them.
    if (!jobs) jobs = slurm::list_jobs();
    return std::ranges::none_of(*jobs, [&](const slurm::Job& job) {
      return job.partition() == partition && !job.is_pending() && !job.is_ending();
    });
  };
  succeeds_or_logs([&] { partitions.revoke(is_stale); });
}

void stop_broken_jobs() {
  if (geteuid() != 0) return;
  const api::Status status = status_from(*socket_client()).value_or(api::Status{});
  for (const api::Partition& partition : status.partitions) {
    if (!partition.broken || !slurm::is_job_partition(partition.name)) continue;
    const std::string id = split(partition.name, '_').back();
    // A server judges only the jobs that it leads, since the fault may be in its own cable.
    const auto job = exists(job_file(id)) ? slurm::find_running_job(id) : std::nullopt;
    if (!job || job->first_node != slurm::this_node()) continue;
    const std::string why = fmt::format("job {} was stopped: {}", id, printable(*partition.broken));
    tell_syslog(why);
    slurm::write_note(*job, why);
    slurm::notify(*job, why);
    if (!slurm::requeue(*job)) slurm::ask({"scancel", job->handle});
  }
}

void tend_slurm() {
  if (geteuid() != 0 || (!slurm::find_slurmd() && !exists(slurm::run_folder))) return;
  const auto nodes = slurm::nodes_of_pod();
  if (nodes.empty() || !nodes.front().is_ours()) return;
  if (mkdir(slurm::run_folder, 0755) == 0) chmod(slurm::run_folder, 0755);
  remove_files_of_ended_jobs(nodes.front());
  const auto status = status_from(*socket_client());
  const bool is_manager = status && status->role == api::HostRole::manager;
  if (is_manager) end_maintenance_drain(*socket_client(), nodes);

  const SlurmPod pod(slurm::nodes_of_pod());
  const bool has_bad_card = status && drain_for_card(pod.nodes.front(), *status);
  try {
    require_healthy_pod();
    if (status && !status->units.empty()) {
      with_controller([&](const Rack& rack) {
        Partitions partitions(rack);
        // A hook that has the lock counts when it has done.
        if (!partitions.try_lock()) return;
        const slurm::Pool pool = pod.count(partitions);
        if (pod.totals.empty()) require_room_for_slurm(pool.use);
        if (is_manager) explain_waits(pool, "");
      });
    }
  } catch (const slurm::Failure&) {
    throw;
  } catch (const Error& error) {
    if (!has_bad_card) pod.turn_jobs_away(in_one_line(error));
    return;
  }
  if (has_bad_card || !pod.nodes.front().is_ours_to_resume()) return;
  if (const slurm::Node node = pod.node_now(); node.is_ours_to_resume()) slurm::resume(node);
}

void require_healthy_pod() {
  const auto verdict = socket_client()->call(api::CheckPod{});
  if (verdict.level == api::CheckLevel::critical) throw Error(join(verdict.reasons, "; "));
}

void with_controller(const std::function<void(const Rack&)>& work) {
  unattended([&] { work(Rack(Site())); });
}

std::string job_file(const std::string& job_id, const char* suffix) {
  return fmt::format("{}/{}{}", slurm::run_folder, job_id, suffix);
}

std::string in_one_line(const Error& error) {
  return printable(join(words_in(error.what()), " "), 300);
}

void tell_syslog(const std::string& message) {
  openlog("gc-ipu-network-slurm", LOG_PERROR, LOG_DAEMON);
  syslog(LOG_WARNING, "%s", message.c_str());
}

}  // namespace gcipu
