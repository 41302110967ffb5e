#pragma once

#include <functional>
#include <map>
#include <memory>
#include <random>

#include "daemon/model/inputs.hpp"

namespace gcipu::simulation {

using namespace std::chrono_literals;

/// The fake clock, the queue of what happens next, and the only source of chance.
class Timeline {
 public:
  explicit Timeline(uint32_t seed) : random_(seed) {}

  Time now() const { return now_; }
  Moment moment() const {
    return {now_, std::chrono::floor<std::chrono::seconds>(now_.time_since_epoch()).count()};
  }

  void after(Duration delay, std::function<void()> action) {
    queue_.emplace(now_ + delay, std::move(action));
  }

  /// Returns whether the condition came true within the limit.
  bool until(const std::function<bool()>& condition, Duration limit) {
    const Time end = now_ + limit;
    while (!condition()) {
      if (queue_.empty() || queue_.begin()->first > end) {
        now_ = end;
        return false;
      }
      const auto next = queue_.extract(queue_.begin());
      now_ = next.key();
      next.mapped()();
    }
    return true;
  }

  void pass(Duration time) {
    until([] { return false; }, time);
  }

  /// The standard's distributions differ between libraries, and a seed must replay on any host.
  uint32_t below(size_t limit) { return static_cast<uint32_t>(random_() % limit); }
  Duration up_to(Duration limit) { return 1us * below(static_cast<size_t>(limit / 1us) + 1); }

 private:
  std::mt19937 random_;
  Time now_{24h};
  std::multimap<Time, std::function<void()>> queue_;
};

/// Actions on a Timeline that are cancelled together, as when a process dies.
class Timers {
 public:
  explicit Timers(Timeline& timeline) : timeline_(timeline) {}

  void after(Duration delay, std::function<void()> action) {
    timeline_.after(delay, [token = std::weak_ptr(token_), action = std::move(action)] {
      if (!token.expired()) action();
    });
  }

  void cancel() { token_ = std::make_shared<bool>(); }

 private:
  Timeline& timeline_;
  std::shared_ptr<bool> token_ = std::make_shared<bool>();
};

}  // namespace gcipu::simulation
