#pragma once

#include <random>

#include "daemon/dhcp/counters.hpp"
#include "daemon/model/fabric.hpp"
#include "daemon/model/inputs.hpp"
#include "daemon/model/report.hpp"

namespace gcipu {

/// The Model opens no file. It knows these paths only to name them in its advice.
struct Paths {
  std::string settings;
  std::string credentials;
  std::string state_dir;
};

/// A time at which some piece of the Model has work to do. See Context::set() and is_due().
struct Deadline {
  Time at = Time::max();

  bool is_set() const { return at != Time::max(); }
};

/// What the pieces of the Model share. Nothing outside the Model can change it.
struct Context {
  Paths paths;
  State state;
  std::minstd_rand random;
  Settings settings;
  Credentials credentials;
  Report report;
  dhcp::Counters counters;

  /// These come from the input that is being handled.
  Time now;
  std::time_t wall = 0;
  /// What that input has led to so far.
  Effects effects;

  /// The parts that were up when the daemon last ran, and have yet to be found up or down.
  std::set<Mac> awaited;
  /// It is true from the start until an assessment has ended with no part awaited.
  bool is_resuming = true;

  /// No deadline is earlier than this.
  Time wake_at = Time::max();
  Deadline assessment;
  uint64_t revision = 0;
  uint64_t saved_revision = 0;

  const Fabric& fabric() const { return fabric_of(state.links.plan.fabric); }

  /// Returns one pin for each pinned unit. The settings' pins beat those from `gcctl unit assign`.
  std::vector<Pin> pins_in_force() const;

  void emit(Effect effect) { effects.push_back(std::move(effect)); }
  /// Logs an event, and fills in the unit that it concerns.
  void log(Event event);
  /// Logs a change, and who asked for it.
  void log_change(Event event, const std::string& user);
  /// Has the pod assessed again in a moment, because something has changed.
  void changed();
  /// Asks for the state to be written. It is on disk once `saved_revision` reaches the result.
  uint64_t save(std::optional<LeaseKey> only = {});

  void set(Deadline& deadline, Duration delay);
  /// Returns whether the deadline has come, and then clears it. Every deadline must be passed to
  /// this on input::TimePassed, since that is also how `wake_at` learns of those yet to come.
  bool is_due(Deadline& deadline);
};

}  // namespace gcipu
