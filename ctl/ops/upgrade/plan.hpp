#pragma once

#include "common/base/containers.hpp"
#include "ctl/base/system/parallel.hpp"
#include "ctl/base/terminal/console.hpp"
#include "ctl/machines/rack.hpp"
#include "ctl/ops/upgrade/writer.hpp"

namespace gcipu {

struct UpgradeOptions {
  /// The vendor's flags, which are passed on to the release's tool.
  Words tool_flags;
  bool force = false;
  bool may_downgrade = true;
  /// "one-first", "serial" or "parallel".
  std::string order = "one-first";
  int fan_out = usual_fan_out;
  int write_timeout = 2 * 60 * 60;
  int boot_timeout = 15 * 60;
  bool allows_unchecked_path = false;

  /// A partial write replaces only some images, so the running version says nothing about it.
  bool is_partial() const {
    return contains(tool_flags, "--component") || contains(tool_flags, "--golden");
  }
};

/// What the plan is for one machine. `follow` waits for a write that an earlier run started.
BOOST_DEFINE_ENUM_CLASS(Action, current, newer, unknown, unreachable, upgrade, downgrade, rewrite,
                        follow)
/// A partial write ends as `written`, because no version can verify it.
BOOST_DEFINE_ENUM_CLASS(Outcome, skipped, not_started, writing, written, verified, failed)

/// What is to be done to one machine, and how that went. --json prints the described members.
struct MachineUpgrade {
  int unit = 0;
  std::optional<Version> running;
  Action plan = Action::current;
  std::optional<Outcome> outcome;
  std::optional<std::string> log;
  std::optional<Error> error;

  /// The unit as it was when the plan was made.
  api::Unit as_planned;
  std::optional<Writer> writer;
  /// A full write of this machine has failed before.
  bool needs_full_write = false;

  bool is_to_be_written() const {
    return plan == Action::upgrade || plan == Action::downgrade || plan == Action::rewrite;
  }
  std::string running_text() const { return running ? running->str() : "unknown"; }
};
BOOST_DESCRIBE_STRUCT(MachineUpgrade, (), (unit, running, plan, outcome, log, error))

struct UpgradePlan {
  Release release;
  UpgradeOptions options;
  std::vector<MachineUpgrade> machines;

  /// `is_unverified` says that an earlier write of the machine was never verified.
  Action action_for(const std::optional<Version>& running, bool is_unverified) const;
  size_t count_writes() const { return units_to_write().size(); }
  std::vector<api::Unit> units_to_write() const;
  bool has(Action action) const;
  bool has(Outcome outcome) const;
  /// Each batch starts once the one before it is verified.
  std::vector<std::vector<MachineUpgrade*>> batches();
  /// Throws Error if a machine cannot be reached, or if the release notes forbid its step; that
  /// error suggests a route through `other_releases`. Returns a sentence about any step that the
  /// notes do not cover, or an empty string.
  std::string check_path(const std::function<std::vector<Release>()>& other_releases) const;

  /// Calls check_path() with the releases at hand, and checks that the release's tool starts.
  std::string check(const api::Status& status) const;
  void show(Console& console) const;
  Json report() const { return {{"release", release.version.str()}, {"units", encode(machines)}}; }
};

/// Looks at the machines, and changes nothing. A write that is under way is followed, whether or
/// not its unit is among `units`.
UpgradePlan plan_upgrade(const Rack& rack, const std::vector<api::Unit>& units,
                         const Release& release, const UpgradeOptions& options);

}  // namespace gcipu
