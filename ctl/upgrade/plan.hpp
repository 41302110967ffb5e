#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ctl/release/release.hpp"
#include "ctl/remote/remote.hpp"
#include "ctl/terminal/console.hpp"
#include "ctl/upgrade/writer.hpp"

namespace gcipu {

struct UpgradeOptions {
  /// For the release's `upgrade`.
  Words tool_flags;
  /// Only some images are written, which the running version neither calls for nor proves.
  bool is_partial = false;
  bool force = false;
  bool may_downgrade = true;
  /// "one-first", "serial" or "parallel".
  std::string order = "one-first";
  int write_timeout = 2 * 60 * 60;
  int boot_timeout = 15 * 60;
};

/// What the plan is for one machine. With `follow`, an earlier run's write is seen through.
BOOST_DEFINE_ENUM_CLASS(Action, current, newer, unknown, unreachable, upgrade, downgrade, rewrite,
                        follow)
/// `written` is for a write of some images only, which no version can verify.
BOOST_DEFINE_ENUM_CLASS(Outcome, skipped, not_started, writing, written, verified, failed)

struct MachineReport {
  int unit = 0;
  std::optional<Version> running;
  Action plan{};
  std::optional<Outcome> outcome;
  std::optional<std::string> log;
  std::optional<Error> error;
};
BOOST_DESCRIBE_STRUCT(MachineReport, (), (unit, running, plan, outcome, log, error))

/// What --json prints of an upgrade.
struct UpgradeReport {
  std::optional<Version> release;
  std::vector<MachineReport> units;
};
BOOST_DESCRIBE_STRUCT(UpgradeReport, (), (release, units))

struct MachinePlan {
  api::Unit unit;
  int number = 0;
  std::optional<Version> running;
  Action action = Action::current;
  /// Why it is unknown or unreachable.
  std::optional<Error> trouble;
  /// Set to follow one that an earlier run started.
  std::optional<Writer> writer;
  /// A write of the whole machine has failed.
  bool needs_full_write = false;

  bool is_written() const;
  std::string running_text() const { return running ? running->str() : "unknown"; }
};

struct UpgradePlan {
  Release release;
  UpgradeOptions options;
  std::vector<MachinePlan> machines;

  /// The numbers of those that this run would write.
  Words written() const;
  bool has(Action action) const;
  void show(Console& console) const;
  /// Throws Error if it must not start. Returns what is unchecked about the path, if anything.
  std::string vet(const Rack& rack) const;
  /// The report before anything is written.
  UpgradeReport report() const;
};

/// Looks at the machines, and changes nothing. A write that is under way is followed, whether or
/// not its unit is among `units`.
UpgradePlan plan_upgrade(const Rack& rack, const std::vector<api::Unit>& units,
                         const Release& release, const UpgradeOptions& options);

/// Returns only with a yes, or if `allowed`. `doubt` comes from vet().
void accept_unchecked_path(Console& console, const std::string& doubt, bool allowed);

}  // namespace gcipu
