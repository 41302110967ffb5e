#pragma once

#include "ctl/vipu/controller.hpp"
#include "ctl/vipu/partition_plan.hpp"

namespace gcipu {

inline constexpr auto partition_limit = std::chrono::minutes(15);
/// Graphcore's own clients find the controller by this file.
inline constexpr const char* client_settings_path = "/etc/vipu/vipu-cli.hcl";

bool is_active(const Row& partition);
bool is_broken(const Row& partition);

/// Lists and changes the controller's partitions, and keeps the daemon's record of them up to date.
class Partitions {
 public:
  explicit Partitions(const Rack& rack);

  /// Waits for the other tools on this host. The lock is held for as long as this object lasts.
  void lock();
  bool try_lock();

  /// Asks for the partitions alone. `makers` says who made those that the daemon cannot know of.
  std::vector<ListedPartition> list(const Blanks& makers = {},
                                    std::chrono::seconds limit = std::chrono::seconds(60));
  PodUse survey();
  /// Returns once the partition is active. If that fails, no partition is left.
  ListedPartition create(const std::string& name, int size, const std::string& maker);
  void remove(const std::string& name);
  void reset(const std::string& name);

 private:
  void find_units(ListedPartition& partition, int gcds, std::chrono::seconds limit);
  void record(const std::vector<ListedPartition>& partitions);
  void wait_until_active(const std::string& name);

  Rack rack_;
  Gateway controller_;
  Fd lock_;
};

/// Opens one of the lock files beside the daemon's socket. It is empty if the caller may not.
Fd open_lock(const std::string& socket, const char* suffix);
void require_may_change_partitions(const std::string& socket);

/// The address at which a job on this host reaches the controller. Throws Error if it is unknown.
std::string controller_host(const api::Status& status);
/// The lines that make a shell, or Slurm's task prolog, point Poplar at a partition.
std::string partition_variables(const api::Status& status, const std::string& name);

/// Names the partitions that work on these units would break. With `asks_controller` it tries for a
/// fresh list, and otherwise goes by the daemon's.
void name_partitions_at_risk(Console& console, const std::string& socket,
                             const std::vector<api::Unit>& units, bool asks_controller);

}  // namespace gcipu
