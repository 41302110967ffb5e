#pragma once

#include <set>

#include "daemon/model/context.hpp"

namespace gcipu {

/// The deadlines of many like things, each known by a key. It finds those that have come without a
/// look at the rest, so that a large pod's events cost no more than a small one's.
template <typename Key>
class Timetable {
 public:
  explicit Timetable(Context& context) : context_(context) {}

  void set(const Key& owner, Deadline& deadline, Duration delay) {
    context_.set(deadline, delay);
    entries_.emplace(deadline.at, owner);
  }

  /// Returns the owners that may have work now. A deadline may have moved since it was set, or its
  /// owner may have gone, so the caller still asks Context::is_due().
  std::vector<Key> take_due() {
    std::vector<Key> due;
    for (; !entries_.empty(); entries_.erase(entries_.begin())) {
      Deadline first{entries_.begin()->first};
      if (!context_.is_due(first)) break;
      due.push_back(entries_.begin()->second);
    }
    return due;
  }

 private:
  Context& context_;
  std::set<std::pair<Time, Key>> entries_;
};

}  // namespace gcipu
