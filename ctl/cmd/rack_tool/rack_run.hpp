#pragma once

#include "ctl/cmd/job_options.hpp"

namespace gcipu {

/// How many words follow the vendor's --ipum.
inline constexpr int ipum_words = 7;
/// The last four of those are also what follows --global-credentials.
inline constexpr int credentials_words = 4;
inline constexpr int one_day = 24 * 60 * 60;

/// The options that choose machines and log in to them.
struct MachineOptions {
  Selection selection;
  /// The vendor's --ipum NAME BMC_IP GW_IP BMC_USER BMC_PASSWORD GW_USER GW_PASSWORD.
  std::vector<Words> ipums;
  Words global_credentials;
  std::string log_dir;
  /// The vendor's flags, which are passed on to the release's tool.
  Words tool_flags;
  bool as_json = false;
  Consent consent;
};

/// One run of rack_tool, on the machines that were chosen.
struct RackRun {
  explicit RackRun(const MachineOptions& given);

  const MachineOptions& options;
  Console console;
  /// The passwords are read only by a verb that logs in.
  Site site;
  std::vector<api::Unit> units;

  /// In a switched pod, ends the output with one line that names the units that failed.
  void sum_up(const std::vector<int>& failed);
  int guarded(const std::function<int(JobGuard&, Json& result)>& operation) {
    return run_guarded(site, console, options.consent, options.as_json, operation);
  }
};

/// What the command line gave for them.
MachineOptions& machine_options();
std::vector<Option> selection_options(Selection& selection);
Option fan_out_option(int& fan_out);
/// An option of the vendor's, which is passed on to the release's tool with its value.
Option passed_on(const char* usage, const char* help, OptionRules rules = {});
/// Adds the options of a verb that can stop a job.
std::vector<Option> stopping_jobs(std::vector<Option> options = {});
/// A verb that works on machines, and so has the options that choose them and log in to them.
Verb on_machines(const char* name, const char* help, const char* example,
                 const std::vector<Option>& own_options, const std::function<int(RackRun&)>& act);

bool is_named_by(const api::Unit& unit, const Words& ipum);

// Each of these is in the file of its name, with the options that it alone uses.
Verb status_command();
std::vector<Verb> machine_commands();
std::vector<Verb> partition_commands();
std::vector<Verb> repair_commands();
std::vector<Verb> release_commands();
Verb upgrade_command();
std::vector<Verb> release_tool_commands();

/// If the arguments are for machines outside the pod, gives them to the release's tool as they are.
std::optional<int> pass_on_foreign(const Words& arguments);

Tool rack_tool();

}  // namespace gcipu
