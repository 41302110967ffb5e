#include "ctl/sched/slurm_hooks.hpp"

#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <sys/xattr.h>

#include <bit>

#include "common/files/files.hpp"
#include "common/files/peek.hpp"
#include "ctl/sched/job_evidence.hpp"
#include "ctl/sched/slurm_upkeep.hpp"

namespace gcipu {
namespace {

using namespace std::chrono_literals;

/// A site may set a short PrologEpilogTimeout, and a health check is given 60 s.
constexpr auto epilog_limit = 4s;
constexpr auto health_check_limit = 45s;
/// How long a job that has started tries for its partition, before it goes back to the queue; and
/// how long if it cannot go back, or if Slurm does not say what it has asked for.
constexpr auto short_wait = 10s;
constexpr auto long_wait = 10min;

void begin_hook() {
  if (geteuid() != 0)
    throw Error(ErrorKind::not_permitted, "this is for slurmd, which runs it as root",
                "see `gcctl export slurm`");
  umask(022);
  mkdir(slurm::run_folder, 0755);
}

std::string job_of_hook() {
  std::string id = environment("SLURM_JOB_ID");
  if (slurm::is_job_partition(slurm::Job{id}.partition())) return id;
  throw Error(ErrorKind::invalid_argument, "SLURM_JOB_ID is not a job's number",
              "see `gcctl export slurm`");
}

int in_background(Duration limit, const std::function<void()>& work) {
  const pid_t worker = check_syscall(fork(), "start a process");
  if (worker == 0) {
    // slurmd kills the hook's process group, and waits for its output to end.
    setsid();
    const Fd nothing(open("/dev/null", O_RDWR | O_CLOEXEC));
    for (const int stream : {0, 1, 2}) dup2(nothing.get(), stream);
    try {
      work();
    } catch (const std::exception& error) {
      tell_syslog(printable(error.what(), 400));
    }
    _exit(0);
  }
  poll_until(
      limit, [&] { return waitpid(worker, nullptr, WNOHANG) != 0; }, 5ms);
  return 0;
}

uid_t owner_of_job() {
  return static_cast<uid_t>(parse_integer(environment("SLURM_JOB_UID")).value_or(0));
}

/// Only the job's owner may read it, and only root may write it.
void give_file(const std::string& path, const std::string& text) {
  write_file_durably(path, text, 0600);
  const uid_t owner = owner_of_job();
  // The kernel's form of the ACL u::rw,u:OWNER:r,g::-,m::r,o::-. It is version 2, and then each
  // entry's tag and rights, and its id.
  const std::array<uint32_t, 11> acl{2, 0x60001, 0, 0x40002, owner, 0x4, 0, 0x40010, 0, 0x20, 0};
  if (setxattr(path.c_str(), "system.posix_acl_access", acl.data(), sizeof acl, 0) < 0)
    check_syscall(chown(path.c_str(), owner, 0), "give away " + path);
}

/// The filter that adds these at submission may be missing, or not have known the count of nodes.
void correct_licences(const SlurmPod& pod, const slurm::Job& job) {
  slurm::Licences wanted = job.licences;
  std::erase_if(wanted, [](auto& one) { return one.first.starts_with(slurm::feature_prefix); });
  wanted.merge(slurm::licences_for(pod.name, job.ipus));
  if (!std::has_single_bit(static_cast<unsigned>(job.ipus)) || wanted == job.licences ||
      job.ipus > value_or_empty(pod.totals, pod.name))
    return;
  slurm::ask({"scontrol", "update", "JobId=" + job.handle, "Licenses=" + slurm::to_list(wanted)});
}

void require_one_pod(const SlurmPod& pod) {
  // An old Slurm gives the prolog no such variable.
  const std::string hosts = environment("SLURM_JOB_NODELIST");
  if (hosts.find_first_of("[,") == std::string::npos) return;
  for (const std::string& host : words_in(slurm::ask({"scontrol", "show", "hostnames", hosts}))) {
    if (find_by(pod.nodes, &slurm::Node::name, host) == nullptr)
      throw Error(ErrorKind::invalid_argument, "its nodes are in several pods",
                  "choose one with --constraint");
  }
}

api::Partition make_partition(Partitions& partitions, const SlurmPod& pod, const slurm::Job& job) {
  slurm::Pool pool{pod.name, partitions.survey(), slurm::list_jobs()};
  // A job that was put back in the queue keeps its number.
  if (std::erase_if(pool.use.partitions, [&](auto& one) { return one.name == job.partition(); }) >
      0)
    partitions.remove(job.partition());
  revoke_keys_of_ended_jobs(partitions);
  std::vector<int> spared = pod.managers_outages(partitions.status());
  pool.use = without_units(pool.use, spared);
  append(spared, pool.units_to_spare(job));
  return partitions.create(job.partition(), job.ipus, std::string(slurm_maker) + job.user, spared);
}

api::Partition find_partition(Partitions& partitions, const slurm::Job& job) {
  const PodUse use = partitions.survey();
  const auto* made = find_by(use.partitions, &api::Partition::name, job.partition());
  if (made != nullptr && made->state == "active") return *made;
  // This throws for a size that could never be had.
  if (made == nullptr) choose_spots(use, job.ipus);
  throw NoRoom("its partition is not yet made");
}

/// The job's first node makes its partition, and the others wait for that.
std::string get_variables(const SlurmPod& pod, const slurm::Job& job) {
  require_one_pod(pod);
  correct_licences(pod, job);
  require_healthy_pod();
  std::string variables;
  with_controller([&](const Rack& rack) {
    const std::string& node = pod.nodes.front().name;
    Partitions partitions(rack);
    partitions.lock();
    const api::Partition partition = job.first_node == node ? make_partition(partitions, pod, job)
                                                            : find_partition(partitions, job);
    variables = partition_variables(rack.status(), partition.name);
    if (const auto key = partitions.grant(partition.name + "-" + node, partition)) {
      give_file(job_file(job.id, ".hcl"), *key);
      variables += fmt::format("export GCIPU_VIPU_CONFIG={}\n", job_file(job.id, ".hcl"));
    }
  });
  return variables + keep_event_record(job.id, owner_of_job());
}

/// Shows why the job was last stopped, since Slurm empties its output when it starts again.
std::string take_note(const SlurmPod& pod, const slurm::Job& job) {
  if (job.first_node != pod.nodes.front().name) return {};
  const std::string note = slurm::note_in(slurm::read_comment(job));
  if (note.starts_with("job "))
    return fmt::format("print gc-ipu-network: this is a new start, as {}\n", note);
  if (!note.empty()) slurm::write_note(job, "");
  return {};
}

void count_again(const SlurmPod& pod) {
  with_controller([&](const Rack& rack) {
    Partitions partitions(rack);
    partitions.lock();
    pod.count(partitions);
  });
}

/// The task prolog ends the job at the word "stop". Before Slurm 22.05 it cannot, and the job then
/// has the name of a partition that is not there.
void refuse_job(const std::string& id, const Error& error) {
  const std::string advice = error.fix().empty() ? "" : "; " + printable(error.fix(), 200);
  const std::string why = fmt::format("job {} has no IPUs: {}{}", id, in_one_line(error), advice);
  const std::string lines =
      fmt::format("export IPUOF_VIPU_API_PARTITION_ID={}\nprint gc-ipu-network: {}\nstop",
                  slurm::Job{id}.partition(), why);
  if (peek(job_file(id)) == lines) return;
  tell_syslog(why);
  give_file(job_file(id), lines + "\n");
}

/// Returns whether the job has gone back to the queue.
bool send_back(const slurm::Job& job, const Error& error) {
  const std::string why = "waits, as " + in_one_line(error);
  if (!slurm::note_in(slurm::read_comment(job)).starts_with("job ")) slurm::write_note(job, why);
  if (slurm::requeue(job)) return true;
  slurm::notify(job, fmt::format("job {} {}", job.id, why));
  return false;
}

/// One job's tries for a partition. Slurm knows what fits, so a second is needed only if two
/// servers choose the same machines, or if the pod has changed since it was counted.
struct Start {
  std::string id;
  Time began = Clock::now();
  bool wants_ipus = false;
  bool has_been_told = false;

  /// Returns the pod if the job has its partition, and throws Error if it should try again.
  std::optional<SlurmPod> try_once() {
    const auto job = slurm::find_running_job(id);
    wants_ipus = job && job->ipus > 0;
    if (!wants_ipus) return std::nullopt;
    SlurmPod pod(slurm::nodes_of_pod());
    try {
      const std::string note = take_note(pod, *job);
      give_file(job_file(id), get_variables(pod, *job) + note);
      return pod;
    } catch (const slurm::Failure&) {
      throw;
    } catch (const Error& error) {
      refuse_job(id, error);
      // A size that can never be had is the user's mistake, and no fault of the node's.
      if (error.kind() == ErrorKind::invalid_argument) return std::nullopt;
      const bool lacks_room = dynamic_cast<const NoRoom*>(&error) != nullptr;
      if (lacks_room && job->first_node != pod.nodes.front().name) throw;
      if (lacks_room) count_again(pod);
      if (has_been_told || Clock::now() - began < short_wait) throw;
      if (!lacks_room) pod.turn_jobs_away(in_one_line(error));
      if (send_back(*job, error)) return std::nullopt;
      has_been_told = true;
      throw;
    }
  }

  std::optional<SlurmPod> try_until_done() {
    // Jobs that have met once must not try again in step.
    for (Duration pause = 50ms + 1ms * (getpid() * 37 % 150);; pause += pause / 2) {
      try {
        return try_once();
      } catch (const Error& error) {
        if (Clock::now() - began > long_wait) {
          // A job that may want no IPUs must not be lost because squeue fails.
          wants_ipus ? refuse_job(id, error)
                     : give_file(job_file(id),
                                 fmt::format("print gc-ipu-network: job {} gets no IPUs, as {}\n",
                                             id, in_one_line(error)));
          throw;
        }
      }
      pause = std::min<Duration>(pause, 10s);
      real_time().pause(pause);
    }
  }
};

}  // namespace

int run_slurm_prolog() {
  begin_hook();
  const std::string id = job_of_hook();
  unlink(job_file(id).c_str());
  // The task prolog waits for this lock, which the worker has until the job may start.
  give_file(job_file(id, ".gate"), "");
  const Fd gate(open(job_file(id, ".gate").c_str(), O_RDONLY | O_CLOEXEC));
  flock(gate.get(), LOCK_EX | LOCK_NB);
  return in_background(0s, [&] {
    const auto pod = Start{id}.try_until_done();
    flock(gate.get(), LOCK_UN);
    if (pod) count_again(*pod);
  });
}

int run_slurm_epilog() {
  begin_hook();
  const std::string id = job_of_hook();
  const Fd gate(open(job_file(id, ".gate").c_str(), O_RDONLY | O_CLOEXEC));
  unlink(job_file(id, ".gate").c_str());
  return in_background(epilog_limit, [&] {
    // The prolog may still be making the partition.
    poll_until(partition_limit, [&] { return !gate || flock(gate.get(), LOCK_SH | LOCK_NB) == 0; });
    // If the job has started again here, the partition and the file are the new run's.
    if (exists(job_file(id, ".gate")) || unlink(job_file(id).c_str()) < 0) return;
    unlink(job_file(id, ".hcl").c_str());
    try {
      const Site site;
      report_event_record(*site.daemon, id);
      if (const auto energy =
              site.daemon->call(api::GetEnergy{slurm::Job{id}.partition()}).energy_kwh)
        in_background(0s, [&] { note_energy(id, *energy); });
    } catch (const Error& error) {
      // The partition must go all the same.
      tell_syslog(in_one_line(error));
    }
    const SlurmPod pod(slurm::nodes_of_pod());
    with_controller([&](const Rack& rack) {
      Partitions partitions(rack);
      partitions.lock();
      revoke_keys_of_ended_jobs(partitions);
      if (!slurm::find_running_job(id)) partitions.remove(slurm::Job{id}.partition());
      pod.count(partitions);
    });
  });
}

int run_slurm_health_check() {
  begin_hook();
  return in_background(health_check_limit, [] {
    stop_broken_jobs();
    tend_slurm();
  });
}

std::string variables_of_job(const std::string& partition) {
  const std::string id = split(partition, '_').back();
  const Fd gate(open(job_file(id, ".gate").c_str(), O_RDONLY | O_CLOEXEC));
  if (gate) flock(gate.get(), LOCK_SH);
  const Words lines = lines_of(peek(job_file(id)));
  // Where /run has no ACLs, the file is its owner's, and a shell must not run another's text.
  struct stat info {};
  stat(job_file(id).c_str(), &info);
  if (lines.empty() || lines.back() == "stop" || (info.st_uid != 0 && info.st_uid != geteuid())) {
    throw Error(ErrorKind::not_permitted, fmt::format("job {} has no IPUs of yours here", id),
                "ask as its owner, on one of its nodes");
  }
  return join(filtered(lines, [](auto& line) { return line.starts_with("export "); }), "\n") + "\n";
}

}  // namespace gcipu
