#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "common/base/clock.hpp"
#include "common/files/fd.hpp"

namespace boost::asio {
class io_context;
}

// The daemon's one event loop. This thin cover keeps Asio's headers out of most files, and adds one
// promise: no callback runs after its Timer or Descriptor has gone, and any callback may destroy
// it.
namespace gcipu {

using Callback = std::function<void()>;

class Loop {
 public:
  Loop();
  ~Loop();

  void run();
  void stop();
  /// This may be called from any thread.
  void post(Callback callback);
  void on_signals(const std::vector<int>& signals, std::function<void(int)> handler);
  boost::asio::io_context& context();

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

class Timer {
 public:
  explicit Timer(Loop& loop);

  /// Each of these replaces whatever was set before.
  void after(Duration delay, Callback callback);
  void every(Duration period, Callback callback);
  void cancel();
  bool is_set() const;

 private:
  struct Impl;
  std::shared_ptr<Impl> impl_;
};

/// Owns a file descriptor, and waits on it.
class Descriptor {
 public:
  enum class Wait { readable, writable, broken };

  Descriptor(Loop& loop, Fd fd);

  int fd() const;
  void when(Wait condition, Callback callback);
  /// Calls back for as long as there is something to read.
  void whenever_readable(Callback callback);

 private:
  struct Impl;
  std::shared_ptr<Impl> impl_;
};

}  // namespace gcipu
