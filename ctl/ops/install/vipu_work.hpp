#pragma once

#include <bit>

#include "ctl/ops/install/plans.hpp"
#include "ctl/vipu/clusters.hpp"
#include "ctl/vipu/partition_file.hpp"
#include "ctl/vipu/partitions.hpp"

namespace gcipu {

/// Whether the cluster lacks a sound machine, or was made with other addresses.
bool have_machines_changed(const api::Status& status);

/// The addresses of the disabled units' gateways.
Words disabled_gateways(const api::Status& status);

bool leaves_pod_free(const VipuFlags& flags);
/// Tells Graphcore's own clients where the controller is, and keeps the file's other lines.
void write_client_settings(Session& session, const std::string& controller);

/// Asks the gateways and the controller what would keep a job from the pod, and changes nothing.
Words survey_vipu(const Rack& rack);

/// The steps of setting V-IPU up that are the same wherever its controller runs.
class VipuWork : protected VipuRecords {
 protected:
  VipuWork(Session& run, const Rack& pod, Gateway controller)
      : session(run), rack(pod), console(run.console), master(std::move(controller)) {}

  void change(const std::string& what, const std::function<void()>& work);
  /// Keeps new jobs off the pod, and gets consent to end the partitions that are `doomed`.
  void clear(const std::string& task, const Words& doomed, const std::string& why = {});
  /// Has the daemon's record of the partitions brought up to date.
  void note_partitions(const Blanks& makers = {});
  /// A machine may leave the factory, or an upgrade, with a controller of its own running.
  void stop_other_controllers(std::vector<Gateway> others);
  /// Starts the controller if need be, and asks it what it has.
  void read_records();
  /// With consent, removes all that the controller has.
  void tear_down(const std::string& reason);
  /// Has the daemon watch V-IPU, with the units of its clusters as they are now.
  void tell_daemon();
  void claim_cluster();
  /// Whether a scheduler or a user has made any partition.
  bool has_others_partitions() const;
  /// Returns null if the controller does not have the partition that we make.
  const PartitionRow* find_own_partition() const;
  /// Makes our partition and Poplar's file, or leaves the pod free of them. It makes and tests the
  /// clusters first, if no partition could be disturbed.
  void provide_partition(int size);
  /// Ends a run that has found a cluster of someone else's making.
  void leave_as_it_is();

  Session& session;
  const Rack& rack;
  Console& console;
  Gateway master;

 private:
  void build_clusters();
  void create_own_partition(int size);
  void leave_pod_free();
  void remove_own_partition(const std::string& why);
  void store_file(size_t size);
  void set_files_aside(Receipt& receipt, const std::string& kept_path);
};

}  // namespace gcipu
