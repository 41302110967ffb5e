#pragma once

#include <functional>
#include <memory>

#include "common/base/clock.hpp"
#include "ctl/base/system/parallel.hpp"

namespace gcipu {

/// The clock and the threads by which an operation waits.
class Timekeeper {
 public:
  virtual ~Timekeeper() = default;

  virtual Time now() const { return Clock::now(); }
  virtual void pause(Duration time);
  /// As gcipu::in_parallel().
  virtual void in_parallel(size_t count, const std::function<void(size_t)>& work, int fan_out) {
    gcipu::in_parallel(count, work, fan_out);
  }
  /// Calls `work` after each `interval`, whatever the caller does, until the result is dropped.
  virtual std::shared_ptr<void> repeat(Duration interval, std::function<void()> work);

  /// Returns whether `condition` came true in time. Throws Interrupted if a signal has come.
  bool poll_until(std::chrono::duration<double> limit, const std::function<bool()>& condition,
                  Duration interval = std::chrono::milliseconds(100));
};

Timekeeper& real_time();

inline bool poll_until(std::chrono::duration<double> limit, const std::function<bool()>& condition,
                       Duration interval = std::chrono::milliseconds(100)) {
  return real_time().poll_until(limit, condition, interval);
}

}  // namespace gcipu
