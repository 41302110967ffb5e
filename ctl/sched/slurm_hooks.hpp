#pragma once

// What slurmd runs as root. A hook that fails makes Slurm drain the node with a reason of its own,
// which we would never resume, so each one deals with its own failures, and returns 0.
namespace gcipu {

int run_slurm_prolog();
int run_slurm_epilog();
int run_slurm_health_check();

}  // namespace gcipu
