#include "daemon/net/acceptor.hpp"

#include <sys/socket.h>

#include <cerrno>

namespace gcipu {

Acceptor::Acceptor(Loop& loop, Fd listener, std::function<void(Fd)> accepted, int per_turn)
    : accepted_(std::move(accepted)),
      per_turn_(per_turn),
      listener_(loop, std::move(listener)),
      pause_(loop) {
  wait();
}

void Acceptor::wait() {
  listener_.when(Descriptor::Wait::readable, [this] { accept_some(); });
}

void Acceptor::accept_some() {
  for (int i = 0; i < per_turn_; ++i) {
    Fd connection(accept4(listener_.fd(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (connection) {
      accepted_(std::move(connection));
    } else if (errno == EAGAIN) {
      break;
    } else if (errno != ECONNABORTED) {
      // When descriptors run out the listener stays readable, so waiting on it would spin.
      pause_.after(std::chrono::milliseconds(100), [this] { wait(); });
      return;
    }
  }
  wait();
}

}  // namespace gcipu
