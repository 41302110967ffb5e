#pragma once

#include <atomic>
#include <future>
#include <mutex>

#include "daemon/bus/bus_session.hpp"

namespace gcipu {

/// The API on the system bus. The bus is optional: while there is none this keeps trying, and
/// nothing else waits for it. It has a thread of its own, because the library blocks while the bus
/// is slow, and takes long to pack a large pod into a message.
class BusServer {
 public:
  BusServer(Loop& daemons_loop, Log& log, const MethodTable& methods);
  ~BusServer();

  /// Updates the properties, and signals those that have changed. The bus is not joined before the
  /// first call.
  void publish(const api::Status& status);
  void announce(const Event& event);

 private:
  /// Returns the old value of a member that both threads use.
  template <typename T>
  T replace_shared(T& shared, T value) {
    const std::lock_guard lock(mutex_);
    return std::exchange(shared, std::move(value));
  }

  // These run on the bus's thread.
  void connect();
  void await_connection();
  void join();
  void fail(const std::string& why);
  void take_news();
  void log(const Event& event);

  Loop& daemons_loop_;
  Log& log_;
  const MethodTable& methods_;
  Loop loop_;

  // Both threads use these.
  std::mutex mutex_;
  std::optional<bus::Properties> news_;
  Fd socket_;
  std::atomic<size_t> unsent_events_ = 0;

  // Only the bus's thread uses these.
  std::optional<bus::Properties> latest_;
  std::shared_ptr<BusSession> session_;
  std::future<BusSession::Connection> connecting_;
  Timer timer_;
  bool failed_ = false;

  std::future<void> thread_;
};

}  // namespace gcipu
