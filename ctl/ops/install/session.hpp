#pragma once

#include "ctl/host/receipt/receipt.hpp"
#include "ctl/ops/upgrade/plan.hpp"
#include "ctl/sched/drain.hpp"

namespace gcipu {

struct SetupOptions {
  bool non_interactive = false;
  bool dry_run = false;
  bool as_json = false;
  bool allow_disruption = false;
  bool waits_for_jobs = false;
  bool install_packages = false;
  bool open_firewall = false;
  bool restart_networkd = false;
  bool skip_vipu = false;
  bool rebuild_vipu = false;
  bool no_partition = false;
  bool partition = false;
  bool kubernetes = false;
  std::string controller;
  bool skip_upgrade = false;
  bool allow_unchecked_path = false;
  bool admit = false;
  bool serve_time = false;
  bool collect_logs = false;
  std::string fabric;
  std::string role;
  std::string inventory_file;
  std::string backup_file;
  std::string release;
  std::optional<int> master;
  std::optional<int> count;
  std::string subnet;
  std::string mgmt;
  Words rnic;
  std::optional<bool> forward;
  std::string ext_net_if;
  std::string settings_file;
  std::string credentials_file;
  std::string admin;
  double timeout_seconds = 900;
};

struct Change {
  /// Completes "this will ...".
  std::string description;
  std::function<void(Receipt&)> make = [](Receipt&) {};
};

using Changes = std::vector<Change>;

/// One run of direct-attach-setup, as its steps share it.
class Session {
 public:
  explicit Session(SetupOptions given) : options(std::move(given)) {}

  const SetupOptions options;
  Console console{options.as_json ? stderr : stdout, /*may_ask=*/!options.non_interactive};
  /// The keys that the steps add to the output of --json.
  Json result = Json::object();
  /// A step was left out because there is no password for it.
  bool lacks_password = false;
  /// The scan of a switched pod ended with some parts silent.
  bool has_waited_in_vain = false;
  /// Once it is set, Slurm starts no job until the run ends.
  std::optional<SlurmDrain> drain;
  /// The release in use, whose folder gets a copy of the log.
  std::optional<Release> release;
  /// The upgrade that was carried out, or else the first one that was planned.
  std::optional<UpgradePlan> upgrade;

  /// Checks for a terminal and for root, takes the lock, and opens the log.
  void begin();
  /// Says where the log is, and prints the output of --json.
  void finish();
  bool is_interactive() const { return !options.non_interactive; }

  /// Lists the changes. A dry run also counts them as made.
  void announce(const Changes& changes);
  void make(const Change& change);
  /// Announces the changes, and makes them if a flag allows it or the user agrees to `question`.
  /// Returns false if they were refused. A dry run only announces them.
  bool offer(const Changes& changes, bool given_by_flag, const std::string& question);
  /// Writes a file that all may read, unless it has that text. A dry run only announces it.
  void write_file(const std::string& path, const std::string& text);
  /// Undoes every change of this run.
  void roll_back();

  /// Has Slurm start no more jobs, and waits for its running ones if a flag asks for that.
  void drain_slurm();
  void list_disruptions(const Words& disruptions);
  /// Throws Error if there are `disruptions`, unless a flag or the user allows them.
  void require_consent(const Words& disruptions);
  /// On a terminal, throws Error unless the user answers yes.
  void ask_to_go_on();

  /// Logs a line as it is. Admins' scripts grep for "Unit ", so log() takes that word out.
  void log_unit_line(const std::string& line);
  void log(std::string line);

 private:
  void copy_log_to_release();

  std::optional<Receipt> receipt_;
  Words made_;
  Words disruptions_;
  std::optional<std::string> log_path_;
  Fd log_;
};

}  // namespace gcipu
