#pragma once

#include "ctl/base/terminal/command_line.hpp"
#include "ctl/base/terminal/console.hpp"

namespace gcipu {

/// While this lasts, Slurm starts no job on the pod. It does nothing on a host without our hooks.
class SlurmDrain {
 public:
  /// With `waits_for_jobs`, it returns only once no job of Slurm's has IPUs.
  SlurmDrain(Console& console, std::string socket, const std::string& task, bool waits_for_jobs);
  SlurmDrain(const SlurmDrain&) = delete;
  SlurmDrain& operator=(const SlurmDrain&) = delete;
  ~SlurmDrain() { end(); }

 private:
  void begin(const std::string& task, bool waits_for_jobs);
  void end();

  Console& console_;
  std::string socket_;
  Fd lock_;
};

/// Unless a tool is still at work, leaves the nodes that were drained for maintenance to the health
/// check. That also covers a tool that was killed.
void end_maintenance_drain(const std::string& socket);

Option wait_for_jobs_option(bool& target);

}  // namespace gcipu
