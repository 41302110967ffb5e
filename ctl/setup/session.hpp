#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "common/json.hpp"
#include "ctl/release/release.hpp"
#include "ctl/setup/receipt.hpp"
#include "ctl/terminal/console.hpp"

namespace gcipu {

struct SetupOptions {
  bool non_interactive = false;
  bool dry_run = false;
  bool as_json = false;
  bool allow_disruption = false;
  bool install_packages = false;
  bool open_firewall = false;
  bool restart_networkd = false;
  bool skip_vipu = false;
  bool rebuild_vipu = false;
  bool skip_upgrade = false;
  bool allow_unchecked_path = false;
  std::string release;
  std::optional<int> master;
  std::optional<int> count;
  std::string subnet;
  std::string mgmt;
  Words rnic;
  std::optional<bool> forward;
  std::string ext_net_if;
  std::string credentials_file;
  std::string admin;
  double timeout_seconds = 900;
};

struct Change {
  /// Completes "this will ...".
  std::string description;
  std::function<void(Receipt&)> make;
};

using Changes = std::vector<Change>;

/// One run of direct-attach-setup, as its steps share it.
class Session {
 public:
  explicit Session(SetupOptions given);

  const SetupOptions options;
  Console console;
  /// What --json prints. Steps may add to it.
  Json result;
  /// A step was left out for want of one.
  bool lacks_password = false;
  /// The one in use, which gets a copy of the log.
  std::optional<Release> release;

  /// Checks for a terminal and for root, takes the lock, and opens the log.
  void begin();
  bool is_interactive() const { return !options.non_interactive; }
  /// Says where the log is.
  void finish_log();

  /// Lists the changes, and for a dry run notes them as made.
  void announce(const Changes& changes);
  void list_disruptions(const Words& disruptions);
  /// Returns only with consent to stop running jobs, if there are any `disruptions`.
  void require_consent(const Words& disruptions);
  /// On a terminal, returns only with a yes.
  void ask_to_go_on();
  void make(const Change& change);
  /// Undoes every change of this run.
  void roll_back();

  /// The only kind of line in the log that may say "Unit ".
  void log_unit_line(const std::string& line);
  void log(std::string line);

 private:
  void note_made(const Change& change);
  void open_log();

  std::optional<Receipt> receipt_;
  std::string log_path_;
  Fd log_;
};

}  // namespace gcipu
