#pragma once

#include <set>

#include "daemon/model/inputs.hpp"

namespace gcipu {

/// A time at which some piece of the Model has work to do.
struct Deadline {
  Time at = Time::max();

  bool is_set() const { return at != Time::max(); }
};

/// The time of the input that is being handled, and when the Model next has work to do.
class Agenda {
 public:
  Moment moment;
  /// No deadline is earlier than this.
  Time wake_at = Time::max();

  void set(Deadline& deadline, Duration delay) {
    deadline.at = moment.now + delay;
    wake_at = std::min(wake_at, deadline.at);
  }
  /// Every deadline must be passed to this, or to is_due(), on input::TimePassed. That is also how
  /// `wake_at` learns of those yet to come.
  bool has_come(const Deadline& deadline) {
    if (deadline.at > moment.now) wake_at = std::min(wake_at, deadline.at);
    return deadline.at <= moment.now;
  }
  /// The same, but it clears a deadline that has come.
  bool is_due(Deadline& deadline) {
    if (!has_come(deadline)) return false;
    deadline = {};
    return true;
  }
};

/// The deadlines of many like things, each known by a key. It finds those that have come without a
/// look at the rest, so that a large pod's events cost no more than a small one's.
template <typename Key>
class Timetable {
 public:
  explicit Timetable(Agenda& agenda) : agenda_(agenda) {}

  void set(const Key& owner, Deadline& deadline, Duration delay) {
    agenda_.set(deadline, delay);
    entries_.emplace(deadline.at, owner);
  }

  /// Returns the owners that may have work now. A deadline may have moved since it was set, or its
  /// owner may have gone, so the caller still asks Agenda::is_due().
  std::vector<Key> take_due() {
    std::vector<Key> due;
    while (!entries_.empty() && agenda_.has_come({entries_.begin()->first}))
      due.push_back(entries_.extract(entries_.begin()).value().second);
    return due;
  }

 private:
  Agenda& agenda_;
  std::set<std::pair<Time, Key>> entries_;
};

}  // namespace gcipu
