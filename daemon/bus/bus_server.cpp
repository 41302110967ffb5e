#include "daemon/bus/bus_server.hpp"

#include <sys/socket.h>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <thread>
#include <utility>

#include "common/text/text.hpp"

namespace gcipu {
namespace {

using namespace std::chrono_literals;

constexpr auto retry_delay = 2s;
/// Past this many, while the bus does not read, events go unsignalled.
constexpr size_t max_unsent_signals = 4096;

}  // namespace

BusServer::BusServer(Loop& daemons_loop, Log& log, const MethodTable& methods)
    : daemons_loop_(daemons_loop), log_(log), methods_(methods), timer_(loop_) {
  connect();
  thread_ = std::async(std::launch::async, [this] {
    const auto keep_running = boost::asio::make_work_guard(loop_.context());
    try {
      loop_.run();
    } catch (...) {
      // A bug here ends the daemon, as one on its own loop does.
      daemons_loop_.post([bug = std::current_exception()] { std::rethrow_exception(bug); });
    }
  });
}

BusServer::~BusServer() {
  loop_.post([this] { loop_.stop(); });
  // The thread may be waiting to write to a bus that does not read.
  while (thread_.wait_for(1s) != std::future_status::ready) {
    const std::lock_guard lock(mutex_);
    shutdown(socket_.get(), SHUT_RDWR);
  }
}

/// The library's handshake blocks, for more than a minute if the bus is slow to start.
void BusServer::connect() {
  std::packaged_task<BusSession::Connection()> task(
      [] { return sdbus::createSystemBusConnection(); });
  connecting_ = task.get_future();
  std::thread(std::move(task)).detach();
  if (latest_) await_connection();
}

void BusServer::await_connection() {
  timer_.after(10ms, [this] {
    connecting_.wait_for(0s) == std::future_status::ready ? join() : await_connection();
  });
}

void BusServer::join() {
  try {
    BusSession::Connection connection = connecting_.get();
    replace_shared(socket_, duplicate(connection->getEventLoopPollData().fd));
    session_ = std::make_shared<BusSession>(loop_, daemons_loop_, methods_, std::move(connection),
                                            latest_.value(),
                                            [this](const std::string& why) { fail(why); });
    failed_ = false;
    log({Level::info, "bus-joined", fmt::format("on the system bus as {}", bus::our_name)});
  } catch (const sdbus::Error& error) {
    fail(error.getMessage());
  }
}

void BusServer::fail(const std::string& why) {
  session_.reset();
  replace_shared(socket_, {});
  timer_.after(retry_delay, [this] { connect(); });
  if (std::exchange(failed_, true)) return;
  log({Level::warning, "bus-lost",
       fmt::format("off the system bus ({}); the socket works, and the bus is tried again",
                   printable(why))});
}

void BusServer::log(const Event& event) {
  daemons_loop_.post([this, event] { log_.emit(event); });
}

void BusServer::publish(const api::Status& status) {
  // If the thread has fallen behind, it sees only the newest.
  if (!replace_shared(news_, {bus::properties_of(status)})) loop_.post([this] { take_news(); });
}

void BusServer::take_news() {
  const bool is_first = !std::exchange(latest_, replace_shared(news_, {}));
  if (is_first) await_connection();
  if (session_) session_->publish(latest_.value());
}

/// A signal goes to anyone who listens.
void BusServer::announce(const Event& event) {
  if (unsent_events_ >= max_unsent_signals) return;
  ++unsent_events_;
  loop_.post([this, record = event_record(for_anyone(event))] {
    --unsent_events_;
    if (session_) session_->signal_event(record);
  });
}

}  // namespace gcipu
