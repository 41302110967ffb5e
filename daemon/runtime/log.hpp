#pragma once

#include <functional>
#include <map>
#include <vector>

#include "daemon/model/event.hpp"
#include "daemon/runtime/loop.hpp"

namespace gcipu {

/// Limits each kind of event, and each unit's part of it, and hands what is left to the listeners.
class Log {
 public:
  explicit Log(Loop& loop) : summary_(loop) {}

  void emit(const Event& event);

  std::vector<std::function<void(const Event&)>> listeners;
  /// Gets each event that is over the limit.
  std::function<void(const Event&)> on_suppressed = [](const Event&) {};

 private:
  struct Allowance {
    Time spent_until = long_ago;

    /// Takes the cost of one event, if that much is left.
    bool spend(Duration cost, int burst);
  };

  bool is_within_limit(const Event& event);
  void deliver(const Event& event) const;
  void summarise();

  std::map<std::string, Allowance> allowances_;
  std::map<std::pair<std::string, int>, Allowance> units_allowances_;
  std::map<std::string, size_t> suppressed_;
  Timer summary_;
};

/// Writes to the journal, with fields, if standard error leads there, and else to standard error.
void write_to_log(const Event& event);

}  // namespace gcipu
