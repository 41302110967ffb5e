#pragma once

#include "ctl/vipu/controller.hpp"
#include "ctl/vipu/partition_plan.hpp"

namespace gcipu {

/// The one partition that the installer makes, and the maker that it is listed under.
inline constexpr const char* own_partition = "p";
inline constexpr const char* installers_name = "direct-attach-setup";
/// Graphcore's own clients find the controller by this file.
inline constexpr const char* client_settings_path = "/etc/vipu/vipu-cli.hcl";

inline bool is_installers(const api::Partition& partition) {
  return partition.name == own_partition &&
         partition.made_by.value_or(installers_name) == installers_name;
}

/// Lists and changes the controller's partitions, and keeps the daemon's record of them up to date.
class Partitions {
 public:
  explicit Partitions(const Rack& rack) : rack_(rack), controller_(reach_controller(rack)) {}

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

  Rack rack_;
  Gateway controller_;
  Fd lock_;
};

/// Throws Error unless one of the partitions has that name.
void require_partition(const auto& partitions, const std::string& name) {
  if (contains(names_of(partitions), name)) return;
  throw Error(ErrorKind::not_found, fmt::format("there is no partition \"{}\"", printable(name)),
              "`rack_tool partition list` shows those that there are");
}

/// The address at which a job on this host reaches the controller. Throws Error if it is unknown.
std::string controller_host(const api::Status& status);
/// The lines that make a shell, or Slurm's task prolog, point Poplar at a partition.
std::string partition_variables(const api::Status& status, const std::string& name);

}  // namespace gcipu
