#pragma once

#include <bit>

#include "ctl/setup/plans.hpp"
#include "ctl/vipu/controller.hpp"
#include "ctl/vipu/partition_file.hpp"

namespace gcipu {

/// This file lists the cluster's machines, because V-IPU cannot tell that one has been replaced.
/// Without it, a cluster is someone else's work.
inline constexpr const char* machines_path = "/var/lib/gc-ipu-network-setup/cluster-machines";
inline constexpr auto partition_limit = std::chrono::minutes(15);

inline size_t partition_size(size_t machines) {
  return std::bit_floor(machines * ipus_per_machine);
}
bool is_active(const Row& partition);
bool is_broken(const Row& partition);
/// The text of the file at machines_path.
std::string list_machines(const std::vector<api::Unit>& units);

/// Asks the gateways and the controller what would keep a job from the pod, and changes nothing.
Words survey_vipu(const Rack& rack);

/// The steps of setting V-IPU up that are the same wherever its controller runs.
class VipuWork : protected VipuRecords {
 protected:
  VipuWork(Session& run, const Rack& pod, Gateway controller)
      : session(run), rack(pod), console(run.console), master(std::move(controller)) {}

  void change(const std::string& what, const std::function<void()>& work);
  /// A machine may leave the factory, or an upgrade, with a controller of its own running.
  void stop_other_controllers(std::vector<Gateway> others);
  /// Starts the controller if need be, and asks it what it has.
  void read_records();
  /// With consent, removes all that the controller has.
  void tear_down(const std::string& reason);
  /// Has the daemon watch V-IPU, with these units as they are now.
  void tell_daemon(const std::vector<api::Unit>& units) const;
  void note_machines(const std::string& machines);
  void create_partition(const std::string& cluster, size_t size);
  void wait_for_partition();
  Printout fetch_file();
  /// Writes the file that Poplar reads, for the one partition.
  void store_file(size_t size);

  Session& session;
  const Rack& rack;
  Console& console;
  Gateway master;
};

}  // namespace gcipu
