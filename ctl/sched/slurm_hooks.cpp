#include "ctl/sched/slurm_hooks.hpp"

#include <sys/stat.h>
#include <syslog.h>

#include "common/files/files.hpp"
#include "common/files/peek.hpp"
#include "ctl/machines/unattended.hpp"
#include "ctl/sched/scheduler.hpp"
#include "ctl/vipu/partitions.hpp"

namespace gcipu {
namespace {

std::string in_one_line(const Error& error) {
  return printable(join(words_in(error.what()), " "), 300);
}

/// slurmd throws a hook's output away.
void tell_syslog(const std::string& message) {
  openlog("gc-ipu-network-slurm", LOG_PERROR, LOG_DAEMON);
  syslog(LOG_WARNING, "%s", message.c_str());
}

void begin_hook() {
  if (geteuid() != 0)
    throw Error(ErrorKind::not_permitted, "this is for slurmd, which runs it as root",
                "see `gcctl export slurm`");
  umask(022);
  mkdir(slurm::run_folder, 0755);
}

slurm::Job job_of_hook() {
  slurm::Job job{environment("SLURM_JOB_ID")};
  if (slurm::is_job_partition(job.partition())) return job;
  throw Error(ErrorKind::invalid_argument, "SLURM_JOB_ID is not a job's number",
              "see `gcctl export slurm`");
}

/// The task prolog prints this file, and Slurm obeys its lines.
std::string task_file(const std::string& job_id) {
  return fmt::format("{}/{}", slurm::run_folder, job_id);
}

void drain_this_node(const std::string& why) {
  const slurm::Node node = slurm::nodes_of_pod().front();
  if (node.is_ours_to_drain()) slurm::drain(node, slurm::health_mark, why);
}

void require_healthy_pod() {
  const auto verdict = socket_client()->call(api::CheckPod{});
  if (verdict.level == api::CheckLevel::critical) throw Error(join(verdict.reasons, "; "));
}

void with_controller(const std::function<void(const Rack&)>& work) {
  unattended([&] { work(Rack(Site())); });
}

void give_partition(const Rack& rack, const slurm::Job& job) {
  const std::string variables = partition_variables(rack.status(), job.partition());
  // The epilog goes by this file, so it comes first.
  write_file_durably(task_file(job.id), variables, 0644);
  if (job.first_node != environment("SLURMD_NODENAME")) return;
  Partitions partitions(rack);
  partitions.lock();
  // A job that was put back in the queue keeps its number.
  const auto earlier = partitions.list();
  if (find_by(earlier, &api::Partition::name, job.partition()) != nullptr)
    partitions.remove(job.partition());
  partitions.create(job.partition(), job.ipus, fmt::format("Slurm, for {}", job.user));
}

/// Removes the partitions of jobs that have ended, and throws Error if no job could have one.
void sweep_partitions(const Rack& rack) {
  Partitions partitions(rack);
  // With the lock, no job can be given a partition between the two lists.
  if (!partitions.try_lock()) return;
  PodUse use = partitions.survey();
  const Words files = names_in(slurm::run_folder);
  const auto running = filtered(slurm::list_jobs(), std::not_fn(&slurm::Job::is_pending));
  const Words in_use = transformed(running, &slurm::Job::partition);
  for (const api::Partition& partition : use.partitions) {
    if (!slurm::is_job_partition(partition.name) || contains(in_use, partition.name)) continue;
    tell_syslog(fmt::format("removing the partition {}, whose job has ended", partition.name));
    partitions.remove(partition.name);
  }
  for (const std::string& file : files) {
    if (!contains(in_use, slurm::Job{split(file, '.').front()}.partition()))
      unlink(task_file(file).c_str());
  }
  std::erase_if(use.partitions, [](auto& one) { return slurm::is_job_partition(one.name); });
  try {
    choose_spots(use, 1);
  } catch (const NoRoom&) {
    throw Error("every IPU is in a partition that is not Slurm's: " +
                join(transformed(use.partitions, &api::Partition::name)));
  }
}

}  // namespace

int run_slurm_prolog() {
  begin_hook();
  const std::string id = job_of_hook().id;
  const auto listed = slurm::list_jobs({"--jobs=" + id});
  const slurm::Job* job = find_by(listed, &slurm::Job::id, id);
  if (job == nullptr || job->ipus == 0) return 0;
  try {
    require_healthy_pod();
    with_controller([&](const Rack& rack) { give_partition(rack, *job); });
  } catch (const Error& error) {
    const std::string advice = error.fix().empty() ? "" : "; " + printable(error.fix(), 200);
    const std::string why = fmt::format("job {} has no IPUs: {}{}", id, in_one_line(error), advice);
    tell_syslog(why);
    write_file_durably(task_file(id), fmt::format("print gc-ipu-network: {}\n", why), 0644);
    // A size that can never be had is the user's mistake, and must not take the node from others.
    if (error.kind() == ErrorKind::invalid_argument) return 0;
    if (dynamic_cast<const NoRoom*>(&error) == nullptr) drain_this_node(in_one_line(error));
    slurm::requeue(*job);
  }
  return 0;
}

int run_slurm_epilog() {
  begin_hook();
  const slurm::Job job = job_of_hook();
  if (!exists(task_file(job.id))) return 0;
  try {
    with_controller([&](const Rack& rack) { Partitions(rack).remove(job.partition()); });
  } catch (const Error& error) {
    const std::string why =
        fmt::format("the partition {} may be left: {}", job.partition(), in_one_line(error));
    tell_syslog(why);
    drain_this_node(why);
  }
  unlink(task_file(job.id).c_str());
  return 0;
}

int run_slurm_health_check() {
  begin_hook();
  std::string fault;
  try {
    const api::Status status = Site().status();
    if (status.role == api::HostRole::manager) end_maintenance_drain(*socket_client());
    require_healthy_pod();
    if (!status.units.empty()) with_controller(sweep_partitions);
  } catch (const Error& error) {
    fault = in_one_line(error);
  }
  const slurm::Node node = slurm::nodes_of_pod().front();
  if (!fault.empty() && node.is_ours_to_drain()) slurm::drain(node, slurm::health_mark, fault);
  if (fault.empty() && node.is_drained() && node.has_reason(slurm::health_mark))
    slurm::resume(node);
  if (!fault.empty()) fmt::print("No job could run: {}\n", fault);
  return 0;
}

}  // namespace gcipu
