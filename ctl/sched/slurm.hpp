#pragma once

#include <map>
#include <optional>

#include "common/base/error.hpp"
#include "ctl/base/system/process.hpp"

// What we ask of Slurm, through its own commands. A list has only fields that Slurm itself makes or
// checks, and never a job's name, comment or command, which its user chooses.
namespace gcipu::slurm {

/// The hooks make this folder, so it also shows that Slurm shares this pod.
inline constexpr const char* run_folder = "/run/gc-ipu-network-slurm";
/// A pod's name starts like this. It is a feature of the pod's nodes, and names its licences.
inline constexpr std::string_view feature_prefix = "ipu-pod-";
/// A node that has only PCIe IPUs has this feature instead.
inline constexpr const char* cards_feature = "ipu-cards";
/// A reason that has one of these in brackets is ours. Only the first kind may be resumed.
inline constexpr std::string_view health_mark = "gc-ipu-network";
inline constexpr std::string_view maintenance_mark = "gc-ipu-network maintenance";

/// Slurm did not answer, or refused. That says nothing about the pod.
class Failure : public Error {
 public:
  using Error::Error;
};

using Licences = std::map<std::string, int>;

struct Job {
  std::string id;
  /// How scontrol names this job alone. The number of an array's last task is the whole array's.
  std::string handle;
  std::string state;
  /// Over all of its nodes.
  int ipus = 0;
  std::string first_node;
  std::string user;
  Licences licences;
  std::string reason;

  /// A job that waits has no partition, even if it has run before.
  bool is_pending() const { return state == "PENDING"; }
  bool is_ending() const { return state == "COMPLETING"; }
  std::string partition() const { return "slurm_" + id; }
};

struct Node {
  std::string name;
  std::string state;
  Words features;
  /// Such as "ipu:64".
  Words resources;
  std::string reason;

  /// The name of its pod, or an empty string.
  std::string pod() const;
  bool has_ipus() const;
  /// Whether the site has taken our lines for it. It may have a resource named ipu of its own.
  bool is_ours() const;
  bool has_reason(std::string_view mark) const;
  /// We never replace a reason that someone else has given.
  bool is_ours_to_drain() const { return reason.empty() || has_reason(health_mark); }
  /// A reboot that an admin has asked for may be waiting for the drain.
  bool is_ours_to_resume() const {
    return state.starts_with("drain") && state.find_first_of("@^") == std::string::npos &&
           has_reason(health_mark);
  }
};

std::vector<Job> parse_jobs(std::string_view text);
std::vector<Node> parse_nodes(std::string_view text);
/// Reads a list such as "a:4,b".
Licences parse_licences(std::string_view text);
std::string to_list(const Licences& licences);
/// The first host of a list such as "server[2-4],gpu1".
std::string first_host(const std::string& hosts);
/// Whether a partition has the name that a job's would.
bool is_job_partition(const std::string& name);

/// Whether slurmd runs on this host. If so, root then finds Slurm's commands and settings where
/// that slurmd has them.
bool find_slurmd();

/// These throw Failure. `words` is one of Slurm's commands.
std::string ask(Words words);
/// The most urgent come first. `filter` is for squeue.
std::vector<Job> list_jobs(const Words& filter = {});
std::optional<Job> find_running_job(const std::string& id);
std::string this_node();
std::vector<Node> list_nodes();
/// This host's node comes first, and then the others of its pod. It is empty if Slurm lacks it.
std::vector<Node> nodes_of_pod(const std::vector<Node>& all = list_nodes());
/// The lines of `scontrol show config`, less those that are not set.
std::map<std::string, std::string> read_config();
void drain(const Node& node, std::string_view mark, const std::string& why);
void resume(const Node& node);

/// All the licences that Slurm has.
Licences count_licences();
/// One field of a reservation, or nothing if there is no such reservation. A time is in seconds.
std::optional<std::string> read_reservation(const std::string& name, const std::string& key);
Words list_reservations();
/// `terms` are for scontrol.
void reserve(const std::string& name, const Words& terms);

/// Our part of a job's comment. The rest is its owner's, and stays.
std::string note_in(const std::string& comment);
std::string with_note(const std::string& comment, const std::string& note);
std::string read_comment(const Job& job);
void write_note(const Job& job, const std::string& note);
/// Prints a line in a batch job's output, or on the terminal of an interactive one.
void notify(const Job& job, const std::string& message);
/// Returns false for a job that cannot go back to the queue, such as an interactive one.
bool requeue(const Job& job);

}  // namespace gcipu::slurm
