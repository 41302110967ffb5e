#pragma once

#include "ctl/host/receipt/receipt.hpp"
#include "ctl/ops/install/options.hpp"
#include "ctl/ops/upgrade/plan.hpp"

namespace gcipu {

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
  /// This is the daemon that the unit runs, whatever the environment says.
  const Site site{socket_client(default_socket_path),
                  [] { return load_credentials(default_credentials_path); }};
  JobGuard guard{site, console, options.consent};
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

  /// Puts these into the output of --json.
  void note_disruptions(const Words& disruptions) { append(disruptions_, disruptions); }
  /// Takes an operation on all the units through the guard. Without a terminal, a dry run refuses
  /// what the real one would.
  void clear(Operation operation);
  /// Does that if there are `disruptions`, which always need consent.
  void require_consent(const std::string& task, const Words& disruptions) {
    if (!disruptions.empty()) clear({.task = task, .effects = disruptions});
  }
  /// On a terminal, throws Error unless the user answers yes.
  void ask_to_go_on();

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
