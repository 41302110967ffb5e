#include "daemon/forward/relay_socket.hpp"

#include <sys/epoll.h>

#include <span>
#include <utility>

#include "common/base/containers.hpp"
#include "common/base/error.hpp"

namespace gcipu {

RelayPoller::RelayPoller(Loop& loop)
    : epoll_(loop, Fd(check_syscall(epoll_create1(EPOLL_CLOEXEC), "make an epoll set"))) {
  epoll_.whenever_readable([this] { dispatch(); });
}

void RelayPoller::dispatch() {
  constexpr uint32_t ended = EPOLLERR | EPOLLHUP;
  // Writable comes first, because a new connection starts waiting to read only after that.
  constexpr std::array<std::pair<Wait, uint32_t>, 3> signs{{{Wait::writable, EPOLLOUT | ended},
                                                            {Wait::readable, EPOLLIN | ended},
                                                            {Wait::broken, EPOLLERR}}};
  std::array<epoll_event, 16> events{};
  const int count = epoll_wait(epoll_.fd(), events.data(), events.size(), 0);
  sockets_in_turn_ = static_cast<size_t>(std::max(count, 0));
  for (const epoll_event& event : std::span(events).first(sockets_in_turn_)) {
    const uint64_t id = event.data.u64;
    for (const auto& [condition, mask] : signs) {
      RelaySocket** socket = (event.events & mask) != 0 ? find_value(sockets_, id) : nullptr;
      if (socket == nullptr) continue;
      const Callback callback =
          std::exchange((*socket)->waiting_.at(static_cast<size_t>(condition)), nullptr);
      if (callback) callback();
    }
  }
}

RelaySocket::RelaySocket(RelayPoller& poller, Fd fd)
    : poller_(poller), fd_(std::move(fd)), id_(++poller.last_id_) {
  register_with_poller(EPOLL_CTL_ADD);
  poller_.sockets_[id_] = this;
}

void RelaySocket::register_with_poller(int operation) const {
  epoll_event event{EPOLLIN | EPOLLOUT | EPOLLET, {.u64 = id_}};
  if (epoll_ctl(poller_.epoll_.fd(), operation, fd(), &event) < 0)
    check_syscall(-1, "watch a socket");
}

void RelaySocket::when(Wait condition, Callback callback) {
  waiting_.at(static_cast<size_t>(condition)) = std::move(callback);
}

void RelaySocket::as_soon_as(Wait condition, Callback callback) {
  when(condition, std::move(callback));
  register_with_poller(EPOLL_CTL_MOD);
}

}  // namespace gcipu
