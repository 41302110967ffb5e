#pragma once

#include "ctl/base/client/client.hpp"
#include "ctl/sched/slurm.hpp"

namespace gcipu {

/// What an operation asks of Slurm. Each call throws Error if Slurm does not answer.
class Scheduler {
 public:
  virtual ~Scheduler() = default;

  /// Whether our hooks have run on this host.
  virtual bool shares_pod() const;
  /// No job starts on the pod until the result is dropped.
  virtual std::shared_ptr<void> drain(Client& daemon, const std::string& task);
  /// Those that run on the pod, and have IPUs.
  virtual std::vector<slurm::Job> running_jobs();
};

Scheduler& real_scheduler();

/// A reservation of the pod's nodes, which lasts as long as this does. Slurm starts only the jobs
/// that will have ended by then.
class Booking {
 public:
  /// `when` is as in RFC 3339, or in any of Slurm's forms. It replaces an earlier booking.
  explicit Booking(std::string when);
  Booking(const Booking&) = delete;
  ~Booking();

  std::string name;
  std::time_t start = 0;

  /// Returns at that time. Throws Error if the reservation has been deleted or replaced.
  void wait() const;

 private:
  bool stands() const;
};

/// Unless a tool is still at work, leaves the nodes that were drained for maintenance to the health
/// check. That also covers a tool that was killed.
void end_maintenance_drain(const Client& daemon, const std::vector<slurm::Node>& nodes);

}  // namespace gcipu
