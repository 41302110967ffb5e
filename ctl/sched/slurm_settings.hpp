#pragma once

#include "common/api/records.hpp"
#include "ctl/sched/slurm.hpp"

// What Slurm's settings need for a pod. `gcctl export` prints it, and `gcctl doctor` checks it.
namespace gcipu {

/// Slurm as it is set up now.
struct SlurmSite {
  /// The pod's servers, as a list such as "server[1-4]".
  std::string node_list;
  /// The rest is empty if Slurm does not answer.
  std::map<std::string, std::string> config;
  /// This host's node, and those that are not in the list.
  slurm::Node own;
  std::vector<slurm::Node> others;
  /// Where slurm.conf is.
  std::string folder = "/etc/slurm";
  /// Whether our scripts have been copied there, and whether job_submit.lua runs ours.
  bool has_copy = false;
  bool has_filter = false;
  /// The keys, such as Prolog, whose scripts are ours or call ours.
  Words hooked;
};

/// With no list, the servers are those that Slurm has for this pod already, or else this host.
SlurmSite survey_slurm(const std::string& node_list = {});

struct SlurmNeed {
  /// A line for slurm.conf, which keeps the site's values; or a comment that says what to do.
  std::string line;
  bool is_met = false;
};

/// Throws Error if this Slurm is too old, or if the lines would harm its other nodes.
std::vector<SlurmNeed> slurm_needs(const api::Status& status, const SlurmSite& site);
std::string slurm_settings(const api::Status& status, const SlurmSite& site);

}  // namespace gcipu
