#pragma once

#include "ctl/sched/slurm.hpp"
#include "ctl/vipu/partition_plan.hpp"

// Tells Slurm which jobs would fit in a pod, by licences. Nothing here runs a command.
//
// One count is not enough, since 32 free IPUs may not be neighbours. So there is a licence for each
// power of two, and "POD_by8" counts the IPUs that are free in blocks of 8. A job takes its size of
// each licence up to its own. Each size divides the next, so a set of jobs fits in the pod exactly
// if it has its licences. A reservation holds those that stand for IPUs which no job can have.
namespace gcipu::slurm {

/// What a job of this size takes. For the size of the pod, it is what Slurm must be given.
Licences licences_for(const std::string& pod, int ipus);

/// A pod as Slurm and the controller have it at one moment.
struct Pool {
  std::string pod;
  PodUse use;
  /// The most urgent come first.
  std::vector<Job> jobs;

  /// The jobs that only this pod's licences hold back.
  std::vector<Job> waiting() const;
  /// The machines that are being emptied for the first such job, so that small ones cannot starve
  /// it. A job that must wait for a repair anyway is passed over.
  std::vector<int> kept_units() const;
  /// Those, unless a job that has started already would fit nowhere else.
  std::vector<int> units_to_spare(const Job& job) const;
  /// How many of each of `totals` the reservation is to hold.
  Licences to_reserve(const Licences& totals) const;
  /// It starts with "waits".
  std::string why_waiting(const Job& job) const;
};

}  // namespace gcipu::slurm
