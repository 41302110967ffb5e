#pragma once

#include <ctime>
#include <unordered_map>

#include "common/api/records.hpp"

namespace gcipu {

/// Counts an event that keeps coming. Its first few times get a line each. The rest are one run,
/// whose line is written anew each time, so that the history always ends with what is true now.
class Repeats {
 public:
  /// Fills in the count of the event that gets the line `id`. Returns its run, or 0 for none.
  int64_t count(int64_t id, api::PastEvent& event);
  /// Ends the runs whose lines are in this range of ids. Their next repeats start new ones.
  void end_runs(int64_t after, int64_t last);

 private:
  struct Repeated {
    int times = 0;
    std::time_t last_time = 0;
    int64_t last_id = 0;
    int64_t run = 0;
    int64_t in_run = 0;
    std::time_t run_began = 0;
  };

  std::unordered_map<size_t, Repeated> recent_;
};

}  // namespace gcipu
