#pragma once

#include <string>

// What slurmd runs as root. Slurm drains a node for good if a hook fails or is slow. So each does
// its work in a process of its own, waits for that a short while at most, and returns 0.
namespace gcipu {

int run_slurm_prolog();
int run_slurm_epilog();
int run_slurm_health_check();

/// What the task prolog exports for a job's partition. Throws Error unless the caller owns the job.
std::string variables_of_job(const std::string& partition);

}  // namespace gcipu
