#pragma once

#include <set>

#include "common/api/methods.hpp"

// Turns the history into what an admin is to be told. It has no clock and no file.
namespace gcipu {

/// The start or the end of a warning.
struct Notice {
  std::string time;
  bool has_ended = false;
  std::string code;
  std::optional<int> unit;
  std::string message;
  std::string fix;
  /// It keeps coming and going, and nothing more is told of it until it has settled.
  bool is_flapping = false;
};
BOOST_DESCRIBE_STRUCT(Notice, (), (time, has_ended, code, unit, message, fix, is_flapping))

/// What is remembered of the warnings of one code and unit.
struct Topic {
  /// When it has begun in the last hour, and when it last changed.
  std::vector<int64_t> starts;
  int64_t changed = 0;
  bool has_ended = false;
  /// The changes that have not been told, while it flaps, by their messages.
  std::map<std::string, Notice> withheld;
  bool is_flapping = false;
};
BOOST_DESCRIBE_STRUCT(Topic, (), (starts, changed, has_ended, withheld, is_flapping))

struct Digest {
  /// The code of each warning that has begun, by its message. The history gives only that at its
  /// end.
  std::map<std::string, std::string> standing;
  std::map<std::pair<std::string, int>, Topic> topics;

  /// Returns what is to be told of these events, and of the warnings that have stopped flapping.
  std::vector<Notice> take(const std::vector<api::PastEvent>& events, std::time_t now);
};
BOOST_DESCRIBE_STRUCT(Digest, (), (standing, topics))

}  // namespace gcipu
