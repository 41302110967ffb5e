#pragma once

#include <algorithm>
#include <atomic>
#include <functional>
#include <future>
#include <vector>

namespace gcipu {

/// How many machines a tool works on at once, unless it is told otherwise.
inline constexpr int usual_fan_out = 32;

/// Calls `work` with each index below `count`, at most `fan_out` at a time, and waits for every
/// call. Once one has thrown, no more begin, and that failure is thrown again.
inline void in_parallel(size_t count, const std::function<void(size_t)>& work,
                        int fan_out = usual_fan_out) {
  const size_t threads = std::min(count, static_cast<size_t>(fan_out));
  std::atomic<size_t> next = threads;
  const auto take_turns = [&](size_t first) {
    try {
      for (size_t i = first; i < count; i = next++) work(i);
    } catch (...) {
      next = count;
      throw;
    }
  };
  std::vector<std::future<void>> workers;
  workers.reserve(threads);
  for (size_t i = 0; i < threads; ++i)
    workers.push_back(std::async(std::launch::async, take_turns, i));
  for (auto& worker : workers) worker.get();
}

}  // namespace gcipu
