#pragma once

#include <bit>

#include "ctl/ops/install/plans.hpp"
#include "ctl/vipu/partition_file.hpp"
#include "ctl/vipu/partitions.hpp"

namespace gcipu {

inline constexpr const char* own_partition = "p";

inline size_t partition_size(size_t machines) {
  return std::bit_floor(machines * ipus_per_machine);
}
/// The text of the file at machines_path.
std::string list_machines(const std::vector<api::Unit>& units);
/// Whether a Direct Attach pod's machines differ from those that its cluster was made with.
bool have_machines_changed(const api::Status& status);
bool leaves_pod_free(const SetupOptions& options);
/// Tells Graphcore's own clients where the controller is, and keeps the file's other lines.
void write_client_settings(Session& session, const std::string& controller);

/// Asks the gateways and the controller what would keep a job from the pod, and changes nothing.
Words survey_vipu(const Rack& rack);

/// The steps of setting V-IPU up that are the same wherever its controller runs.
class VipuWork : protected VipuRecords {
 protected:
  VipuWork(Session& run, const Rack& pod, Gateway controller)
      : session(run), rack(pod), console(run.console), master(std::move(controller)) {
    locked_partitions_.lock();
  }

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
  /// Whether a scheduler or a user has made any partition.
  bool has_others_partitions() const;
  /// Returns null if the controller does not have the partition that we make.
  const Row* find_own_partition() const;
  /// Makes our partition and Poplar's file, or leaves the pod free of them. `make_clusters` makes
  /// and tests the clusters, and is called only while no partition could be disturbed.
  void provide_partition(const std::string& cluster, size_t size,
                         const std::function<void()>& make_clusters);
  /// Ends a run that has found a cluster of someone else's making.
  void leave_as_it_is();

  Session& session;
  const Rack& rack;
  Console& console;
  Gateway master;

 private:
  void leave_pod_free();
  void remove_own_partition(const std::string& why);
  /// Returns its size.
  size_t wait_for_partition();
  void store_file(size_t size);
  void set_files_aside(Receipt& receipt, const std::string& kept_path);

  Partitions locked_partitions_{rack};
};

}  // namespace gcipu
