#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <thread>

#include "common/error.hpp"
#include "daemon/runtime/loop.hpp"

namespace gcipu {

/// A thread that waits for something slow, such as the disk, so that the event loop never does.
class Worker {
 public:
  using Done = std::function<void(const std::optional<Error>&)>;

  explicit Worker(Loop& loop);
  /// Finishes the jobs that it has.
  ~Worker();

  /// Runs `job` on the thread, then `done` on the loop with whatever Error the job threw.
  void submit(Callback job, Done done);

 private:
  void work();

  Loop& loop_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<std::pair<Callback, Done>> jobs_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace gcipu
