#include "daemon/runtime/loop.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>

namespace gcipu {

namespace asio = boost::asio;
using boost::system::error_code;

struct Loop::Impl {
  asio::io_context context{1};
  asio::signal_set signals{context};

  void await_signal(std::function<void(int)> handler) {
    signals.async_wait([this, handler = std::move(handler)](const error_code& error, int signal) {
      if (error) return;
      handler(signal);
      await_signal(handler);
    });
  }
};

Loop::Loop() : impl_(std::make_unique<Impl>()) {}
Loop::~Loop() = default;

void Loop::run() { impl_->context.run(); }
void Loop::stop() { impl_->context.stop(); }
void Loop::post(Callback callback) { asio::post(impl_->context, std::move(callback)); }
asio::io_context& Loop::context() { return impl_->context; }

void Loop::on_signals(const std::vector<int>& signals, std::function<void(int)> handler) {
  for (const int signal : signals) impl_->signals.add(signal);
  impl_->await_signal(std::move(handler));
}

struct Timer::Impl {
  explicit Impl(asio::io_context& context) : timer(context) {}

  asio::steady_timer timer;
  /// Asio cannot cancel a wait that has expired but not yet run.
  uint64_t generation = 0;
  bool is_set = false;
};

Timer::Timer(Loop& loop) : impl_(std::make_shared<Impl>(loop.context())) {}

void Timer::after(Duration delay, Callback callback) {
  impl_->is_set = true;
  impl_->timer.expires_after(delay);
  impl_->timer.async_wait([weak = std::weak_ptr(impl_), generation = ++impl_->generation,
                           callback = std::move(callback)](const error_code&) {
    const auto impl = weak.lock();
    if (!impl || impl->generation != generation) return;
    impl->is_set = false;
    callback();
  });
}

void Timer::every(Duration period, Callback callback) {
  after(period, [this, period, callback = std::move(callback)] {
    every(period, callback);
    callback();
  });
}

void Timer::cancel() {
  ++impl_->generation;
  impl_->is_set = false;
  impl_->timer.cancel();
}

bool Timer::is_set() const { return impl_->is_set; }

struct Descriptor::Impl {
  Impl(asio::io_context& context, int fd) : descriptor(context, fd) {}

  asio::posix::stream_descriptor descriptor;
};

Descriptor::Descriptor(Loop& loop, Fd fd)
    : impl_(std::make_shared<Impl>(loop.context(), fd.get())) {
  fd.release();
}

int Descriptor::fd() const { return impl_->descriptor.native_handle(); }

void Descriptor::when(Wait condition, Callback callback) {
  using Base = asio::posix::descriptor_base;
  const std::array waits{Base::wait_read, Base::wait_write, Base::wait_error};
  impl_->descriptor.async_wait(
      waits.at(static_cast<size_t>(condition)),
      [weak = std::weak_ptr(impl_), callback = std::move(callback)](const error_code&) {
        if (!weak.expired()) callback();
      });
}

void Descriptor::whenever_readable(Callback callback) {
  when(Wait::readable, [this, weak = std::weak_ptr(impl_), callback = std::move(callback)] {
    callback();
    if (!weak.expired()) whenever_readable(callback);
  });
}

}  // namespace gcipu
