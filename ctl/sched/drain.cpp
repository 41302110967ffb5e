#include "ctl/sched/drain.hpp"

#include <sys/file.h>

#include "common/base/containers.hpp"
#include "common/base/names.hpp"
#include "common/files/peek.hpp"
#include "ctl/base/system/interrupt.hpp"
#include "ctl/sched/slurm.hpp"
#include "ctl/vipu/partitions.hpp"

namespace gcipu {
namespace {

void wait_for_slurm_jobs(Console& console, const Words& nodes) {
  Words shown_ids;
  const auto have_ended = [&] {
    Words ids;
    for (const slurm::Job& job : slurm::list_jobs({"--nodelist=" + join(nodes, ",")})) {
      if (job.ipus > 0 && !job.is_pending) ids.push_back(job.id);
    }
    if (std::exchange(shown_ids, ids) != ids && !ids.empty())
      console.progress("waiting for these jobs to end: " + join(ids));
    return ids.empty();
  };
  poll_until(std::chrono::years(1), have_ended, std::chrono::seconds(2));
}

}  // namespace

SlurmDrain::SlurmDrain(Console& console, std::string socket, const std::string& task,
                       bool waits_for_jobs)
    : console_(console), socket_(std::move(socket)) {
  if (!exists(slurm::run_folder)) {
    if (!waits_for_jobs) return;
    throw Error("--wait-for-jobs needs Slurm, and its hooks have not run on this host",
                "see `gcctl export slurm`, or leave the flag out");
  }
  try {
    begin(task, waits_for_jobs);
  } catch (const Error& error) {
    // A pod may need its power cycled most when Slurm is down too.
    if (!waits_for_jobs) {
      console.warn(
          fmt::format("Slurm may still start jobs, since it could not be told: {}.", error.what()));
      return;
    }
    end();
    throw;
  }
}

void SlurmDrain::begin(const std::string& task, bool waits_for_jobs) {
  lock_ = open_lock(socket_, drain_lock_suffix);
  if (!lock_)
    throw Error(ErrorKind::not_permitted, "you may not drain the pod", "run it with sudo");
  flock(lock_.get(), LOCK_SH);
  const std::vector<slurm::Node> nodes = slurm::nodes_of_pod();
  for (const slurm::Node& node : nodes) {
    if (node.is_ours_to_drain())
      slurm::drain(node, slurm::maintenance_mark,
                   fmt::format("{}, by {}", task, calling_account().name));
  }
  const Words names = transformed(nodes, &slurm::Node::name);
  console_.say(fmt::format("Slurm starts no more jobs on {}.", printable(join(names), 400)));
  if (waits_for_jobs) wait_for_slurm_jobs(console_, names);
}

void SlurmDrain::end() try {
  if (!std::exchange(lock_, Fd())) return;
  end_maintenance_drain(socket_);
} catch (const Error&) {
  // The next health check does the same.
  return;
}

void end_maintenance_drain(const std::string& socket) {
  const Fd lock = open_lock(socket, drain_lock_suffix);
  if (!lock || flock(lock.get(), LOCK_EX | LOCK_NB) < 0) return;
  for (const slurm::Node& node : slurm::nodes_of_pod()) {
    if (node.has_reason(slurm::maintenance_mark))
      slurm::drain(node, slurm::health_mark,
                   "maintenance has ended, and the next health check decides");
  }
}

Option wait_for_jobs_option(bool& target) {
  return {"--wait-for-jobs", &target, "Let Slurm's running jobs end first"};
}

}  // namespace gcipu
