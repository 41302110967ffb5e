#pragma once

#include "ctl/sched/pool.hpp"
#include "ctl/vipu/partitions.hpp"

// Keeps Slurm's view of the pod true. Each server does this, and they need not speak to each other.
namespace gcipu {

/// This server and its pod, as Slurm has them.
class SlurmPod {
 public:
  /// This server's node comes first.
  explicit SlurmPod(std::vector<slurm::Node> its_nodes);

  const std::vector<slurm::Node> nodes;
  const std::string name;
  /// The pod's licences. Settings from release 0.2.0 have none.
  const slurm::Licences totals;

  /// Removes the partitions of jobs that have ended, and tells Slurm which jobs would fit now.
  slurm::Pool count(Partitions& partitions) const;
  /// On an observer, the units that the manager has taken out of service.
  std::vector<int> managers_outages(const api::Status& status) const;
  /// An admin may have drained it since `nodes` were read.
  slurm::Node node_now() const;
  /// Sees that Slurm sends this server no job with IPUs. It drains the node only if it must.
  void turn_jobs_away(const std::string& fault) const;

 private:
  void tell_observers(const std::string& units) const;
  Words outages() const;
  std::string outage_prefix() const { return name + "_without"; }
  std::optional<slurm::Licences> reserved() const;
  void reserve(const std::optional<slurm::Licences>& before, const slurm::Licences& wanted) const;
};

/// An allocation goes to later jobs too, so no key to it may outlive its job. A job's user in the
/// controller is named for its partition and its node.
void revoke_keys_of_ended_jobs(Partitions& partitions);

/// The timer's work on a server of Slurm's. On any other host these do nothing. The first does not
/// ask the controller, which a dead machine may have made slow.
void stop_broken_jobs();
void tend_slurm();

/// Throws Error unless a job could run from this server.
void require_healthy_pod();
void with_controller(const std::function<void(const Rack&)>& work);
/// A file of the hooks' for a job. The task prolog prints the one that has no suffix.
std::string job_file(const std::string& job_id, const char* suffix = "");
std::string in_one_line(const Error& error);
/// slurmd throws a hook's output away.
void tell_syslog(const std::string& message);

}  // namespace gcipu
