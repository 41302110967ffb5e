#pragma once

#include <optional>

#include "ctl/base/system/process.hpp"

// What we ask of Slurm, through its own commands. Only fields that Slurm itself makes or checks are
// read, and never a job's name, comment or command, which its user chooses.
namespace gcipu::slurm {

/// The hooks make this folder, so it also shows that Slurm shares this pod.
inline constexpr const char* run_folder = "/run/gc-ipu-network-slurm";
/// The nodes that share one pod have the same feature, which starts like this.
inline constexpr std::string_view feature_prefix = "ipu-pod-";
/// A reason that starts with one of these is ours. Only the first kind may be resumed.
inline constexpr std::string_view health_mark = "gc-ipu-network: ";
inline constexpr std::string_view maintenance_mark = "gc-ipu-network maintenance: ";

struct Job {
  std::string id;
  /// A job that waits has no partition, even if it has run before.
  bool is_pending = false;
  /// Over all of its nodes.
  int ipus = 0;
  std::string first_node;
  std::string user;

  std::string partition() const { return "slurm_" + id; }
};

struct Node {
  std::string name;
  std::string state;
  Words features;
  std::string reason;

  bool is_drained() const { return state.starts_with("drain"); }
  bool has_reason(std::string_view mark) const { return reason.starts_with(mark); }
  /// We never replace a reason that someone else has given.
  bool is_ours_to_drain() const { return reason.empty() || has_reason(health_mark); }
};

std::vector<Job> parse_jobs(std::string_view text);
std::vector<Node> parse_nodes(std::string_view text);
/// Whether a partition has the name that a job's would.
bool is_job_partition(const std::string& name);

/// These throw Error if Slurm does not answer. `filter` is for squeue.
std::vector<Job> list_jobs(const Words& filter = {});
/// This host's node comes first, and then the others of its pod.
std::vector<Node> nodes_of_pod();
void drain(const Node& node, std::string_view mark, const std::string& why);
void resume(const Node& node);
/// Returns false for a job that cannot go back to the queue, such as an interactive one.
bool requeue(const Job& job);

}  // namespace gcipu::slurm
