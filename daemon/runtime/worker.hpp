#pragma once

#include <optional>

#include "common/base/error.hpp"
#include "daemon/runtime/loop.hpp"

namespace boost::asio {
class thread_pool;
}

namespace gcipu {

/// A thread that waits for something slow, such as the disk, so that the event loop never does.
class Worker {
 public:
  using Done = std::function<void(const std::optional<Error>&)>;

  explicit Worker(Loop& loop);
  /// Waits for the work that has been submitted.
  ~Worker();

  /// Runs `work` on the thread, then `done` on the loop with whatever Error the work threw.
  void submit(Callback work, Done done);
  /// The same for work that throws nothing. `take` gets its result.
  template <typename Work, typename Take>
  void compute(Work work, Take take) {
    const auto result = std::make_shared<decltype(work())>();
    submit([result, work = std::move(work)] { *result = work(); },
           [result, take](const auto&) { take(std::exchange(*result, {})); });
  }

 private:
  Loop& loop_;
  std::unique_ptr<boost::asio::thread_pool> thread_;
};

}  // namespace gcipu
