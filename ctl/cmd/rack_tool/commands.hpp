#pragma once

#include "ctl/base/terminal/command_line.hpp"
#include "ctl/ops/power.hpp"
#include "ctl/ops/upgrade/plan.hpp"
#include "ctl/sched/drain.hpp"

// The verbs of rack_tool. Each returns the exit status.
namespace gcipu {

/// How many words follow the vendor's --ipum.
inline constexpr int ipum_words = 7;

struct RackOptions : UpgradeOptions {
  std::string socket;
  std::string credentials_file;
  Selection selection;
  /// The vendor's --ipum NAME BMC_IP GW_IP BMC_USER BMC_PASSWORD GW_USER GW_PASSWORD.
  std::vector<Words> ipums;
  /// The last four words of an --ipum, for all the machines.
  Words global_credentials;
  std::string log_dir;

  bool show_json = false;
  PowerOptions power;
  bool yes = false;
  std::string device;
  std::string command;
  int timeout_seconds = 300;
  std::string key_file;
  std::string shell_unit;
  Words shell_command;
  std::string topology;
  std::string vipu_path;
  std::string partition;
  int partition_size = 0;
  bool waits_for_jobs = false;

  /// A version, or for `release add` a path.
  std::string release;
  Words upgrades_from;
  std::optional<std::string> sha256;
  bool is_shared = false;
  bool make_venv = false;
  Words python_packages;

  bool as_json = false;
  bool dry_run = false;
  bool unlock = false;
  bool allow_disruption = false;
  bool allow_unchecked_path = false;

  std::unique_ptr<Client> daemon() const { return client_for(socket); }
  api::Status status() const { return daemon()->call(api::GetStatus{}); }
};

/// One run of rack_tool, on the machines that were chosen.
struct RackRun {
  explicit RackRun(const RackOptions& given);

  const RackOptions& options;
  Console console;
  std::vector<api::Unit> units;
  /// Reads the passwords, so only a verb that logs in calls it.
  Rack rack() const;
  Release release() const { return required(choose_release(options.release, options.status())); }
  /// In a switched pod, ends the output with one line that names the units that failed.
  void sum_up(const std::vector<int>& failed);
  /// Has Slurm start no more jobs, and says which partitions work on `touched` would break.
  void prepare_for(const std::string& what, const std::vector<api::Unit>& touched, bool will_ask);
  /// Does that, and throws Error unless a flag or the user allows jobs to be stopped.
  void require_consent(const std::string& what, const std::vector<api::Unit>& touched);

  std::optional<SlurmDrain> drain;
};

int show_status(RackRun& run);
int set_power(RackRun& run, PowerVerb verb);
int run_command(RackRun& run);
int install_key(RackRun& run);
int open_shell(RackRun& run);
int rotate_passwords(RackRun& run);
int test_vipu(RackRun& run);
int upgrade_machines(RackRun& run);
/// Runs a command of the release's tool on each machine in turn.
int run_release_tool(RackRun& run, const std::string& command);

/// If the arguments are for machines outside the pod, gives them to the release's tool as they are.
std::optional<int> pass_on_foreign(const Words& arguments, const std::string& socket);

bool is_named_by(const api::Unit& unit, const Words& ipum);

int add_release(const RackOptions& options);
int list_releases(const RackOptions& options);
int use_release(const RackOptions& options);
int remove_release(const RackOptions& options);

int list_partitions(const RackOptions& options);
int create_partition(const RackOptions& options);
int remove_partition(const RackOptions& options);
int reset_partition(const RackOptions& options);
int print_partition_variables(const RackOptions& options);

int run_slurm_prolog(const RackOptions& options);
int run_slurm_epilog(const RackOptions& options);
int run_slurm_health_check(const RackOptions& options);

Tool rack_tool();

}  // namespace gcipu
