#pragma once

#include "ctl/ops/job_guard.hpp"

// Keeps V-IPU in step with which machines are in service.
namespace gcipu {

/// The timer's work. It tells the daemon of the partitions, withholds the machines that are out of
/// service, and tries those that are well again.
void tend_pod(const Site& site, Console& console);

/// Waits until no job has IPUs of these units, which are out of service already.
void wait_until_idle(const Site& site, const std::vector<int>& units, Console& console);

/// Makes V-IPU fit for machines that have new software or are new themselves, and tries each.
/// Throws Error if one is not fit. `caution` is for a rebuild, if the controller has lost its
/// records.
void mend_vipu(JobGuard& guard, const std::vector<int>& units, Caution caution);

/// Names the jobs, of any host, that the IPUs of these units last showed in the installer's
/// partition.
std::set<std::string> jobs_in_own_partition(const Site& site, const std::vector<int>& units);

}  // namespace gcipu
