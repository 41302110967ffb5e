#include "ctl/sched/scheduler.hpp"

#include <sys/file.h>

#include "common/base/names.hpp"
#include "common/files/peek.hpp"

namespace gcipu {

bool Scheduler::shares_pod() const { return exists(slurm::run_folder); }

std::shared_ptr<void> Scheduler::drain(Client& daemon, const std::string& task) {
  const auto end = [&daemon](Fd* lock) {
    delete lock;
    try {
      end_maintenance_drain(daemon);
    } catch (const Error&) {
      // The next health check does the same.
      return;
    }
  };
  const std::shared_ptr<Fd> lock(new Fd(daemon.open_lock(drain_lock_suffix, "drain the pod")), end);
  flock(lock->get(), LOCK_SH);
  for (const slurm::Node& node : slurm::nodes_of_pod()) {
    if (node.is_ours_to_drain())
      slurm::drain(node, slurm::maintenance_mark,
                   fmt::format("{}, by {}", task, calling_account().name));
  }
  return lock;
}

std::vector<slurm::Job> Scheduler::running_jobs() {
  const Words nodes = transformed(slurm::nodes_of_pod(), &slurm::Node::name);
  return filtered(slurm::list_jobs({"--nodelist=" + join(nodes, ",")}),
                  [](const slurm::Job& job) { return job.ipus > 0 && !job.is_pending; });
}

Scheduler& real_scheduler() {
  static Scheduler real;
  return real;
}

void end_maintenance_drain(const Client& daemon) {
  const Fd lock = daemon.open_lock(drain_lock_suffix, "drain the pod");
  if (flock(lock.get(), LOCK_EX | LOCK_NB) < 0) return;
  for (const slurm::Node& node : slurm::nodes_of_pod()) {
    if (node.has_reason(slurm::maintenance_mark))
      slurm::drain(node, slurm::health_mark,
                   "maintenance has ended, and the next health check decides");
  }
}

}  // namespace gcipu
