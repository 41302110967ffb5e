#pragma once

#include <string>
#include <vector>

#include "ctl/power/power.hpp"

// Each returns the exit status.
namespace gcipu {

struct RackOptions {
  std::string socket;
  std::string credentials_file;
  Words units;
  /// The vendor's: seven words for each machine, and four for them all.
  std::vector<Words> ipums;
  Words global_credentials;
  std::string config_file;
  std::string log_dir;

  bool show_json = false;
  bool hard = false;
  bool yes = false;
  std::string device;
  std::string command;
  int timeout_seconds = 300;
  std::string key_file;
  std::string shell_unit;
  Words shell_command;
  std::string topology;
  std::string vipu_path;
};

/// One run of rack_tool, on the machines that were chosen.
struct RackRun {
  explicit RackRun(const RackOptions& given);

  const RackOptions& options;
  Console console;
  std::vector<Json> units;
  /// Reads the passwords, so only what logs in calls it.
  Rack rack() const;
};

int show_status(RackRun& run);
int set_power(RackRun& run, PowerVerb verb);
int run_command(RackRun& run);
int install_key(RackRun& run);
int open_shell(RackRun& run);
int test_vipu(RackRun& run);

}  // namespace gcipu
