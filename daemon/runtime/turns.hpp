#pragma once

#include <deque>
#include <map>

#include "daemon/runtime/loop.hpp"

namespace gcipu {

/// Whom some work is for: a user's id, or a client's address.
struct Party {
  uint32_t id = 0;
  bool is_admin = false;
};

/// Shares out work that anyone may ask for. The parties take turns, and every other turn is for the
/// admins, so one who asks for much delays only their own.
class Turns {
 public:
  /// A job must call `done` once, on the loop, and while the Turns exists.
  using Job = std::function<void(const Callback& done)>;

  static constexpr size_t max_waiting = 256;
  /// With this, the loop is idle after a turn for as long as the turn took, and DHCP gets in.
  static constexpr Duration restful = std::chrono::milliseconds(250);

  explicit Turns(Loop& loop, Duration longest_rest = {}, size_t at_once = 1);

  /// Runs the job in its turn, never at once. If too many wait, the party that has most loses its
  /// newest job, whose `refuse` is called instead.
  void wait(Party party, Job job, Callback refuse);

 private:
  struct Waiting {
    Job job;
    Callback refuse;
  };
  struct Lane {
    std::map<uint32_t, std::deque<Waiting>> parties;
    size_t size = 0;
    uint32_t last_served = 0;
  };
  struct Place {
    Timer next_turn;
    bool is_taken = false;
  };

  void serve(Place& place);

  Duration longest_rest_;
  std::vector<Place> places_;
  Lane admins_;
  Lane others_;
  bool was_for_admin_ = false;
};

}  // namespace gcipu
