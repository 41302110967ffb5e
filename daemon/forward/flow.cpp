#include "daemon/forward/flow.hpp"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <cerrno>
#include <utility>

#include "common/sockets.hpp"

namespace gcipu {
namespace {

using Wait = Descriptor::Wait;

constexpr int pipe_bytes = 1 << 18;
constexpr size_t max_idle_pipes = 8;
constexpr int steps_per_turn = 32;
constexpr auto connect_limit = std::chrono::seconds(5);

void tune(int fd) {
  set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
  set_option(fd, SOL_SOCKET, SO_OOBINLINE, 1);
  // A dead peer is dropped after two minutes.
  set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
  set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, 60);
  set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, 10);
  set_option(fd, IPPROTO_TCP, TCP_KEEPCNT, 6);
}

ssize_t move_bytes(int from, int to, size_t most) {
  return splice(from, nullptr, to, nullptr, most, SPLICE_F_MOVE | SPLICE_F_NONBLOCK);
}

}  // namespace

std::optional<Pipe> PipePool::take() {
  if (!idle_.empty()) {
    Pipe pipe = std::move(idle_.back());
    idle_.pop_back();
    return pipe;
  }
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_NONBLOCK | O_CLOEXEC) < 0) return std::nullopt;
  fcntl(ends[0], F_SETPIPE_SZ, pipe_bytes);
  return Pipe{Fd(ends[0]), Fd(ends[1])};
}

void PipePool::give_back(Pipe pipe) {
  if (idle_.size() < max_idle_pipes) idle_.push_back(std::move(pipe));
}

void reset_on_close(int fd) {
  const linger at_once{1, 0};
  setsockopt(fd, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
}

Flow::Flow(Loop& loop, PipePool& pipes, TrafficCounters& counters, Fd client, Fd machine,
           Callback ended)
    : pipes_(pipes),
      counters_(counters),
      ended_(std::move(ended)),
      client_(loop, std::move(client)),
      machine_(loop, std::move(machine)),
      connect_deadline_(loop),
      directions_{{{client_, machine_, counters.bytes_to_machine},
                   {machine_, client_, counters.bytes_from_machine}}} {
  tune(client_.fd());
  tune(machine_.fd());
  machine_.when(Wait::writable, [this] { connected(); });
  connect_deadline_.after(connect_limit, [this] {
    ++counters_.failed;
    end();
  });
}

Flow::~Flow() {
  if (!failed_ && directions_[0].done && directions_[1].done) return;
  reset_on_close(client_.fd());
  reset_on_close(machine_.fd());
}

void Flow::connected() {
  connect_deadline_.cancel();
  // A machine may answer and reset before we look, and its answer must still be passed on.
  const int error = take_socket_error(machine_.fd());
  failed_ = error != 0;
  if (failed_ && error != ECONNRESET && error != EPIPE) {
    ++counters_.failed;
    return end();
  }
  for (Direction& direction : directions_) {
    direction.from.when(Wait::readable, [this, &direction] { pump(direction); });
  }
}

void Flow::pump(Direction& direction) {
  Step step = Step::progress;
  for (int i = 0; i < steps_per_turn && step == Step::progress; ++i) {
    step = direction.in_pipe > 0 ? drain(direction) : fill(direction);
  }
  if (direction.pipe && direction.in_pipe == 0) {
    pipes_.give_back(*std::exchange(direction.pipe, std::nullopt));
  }
  if (step == Step::end_of_stream || step == Step::failed) {
    return finish(direction, step == Step::failed);
  }
  const auto resume = [this, &direction] { pump(direction); };
  if (step == Step::wait_to_write || direction.in_pipe > 0) {
    direction.to.when(Wait::writable, resume);
  } else {
    direction.from.when(Wait::readable, resume);
  }
}

Flow::Step Flow::fill(Direction& direction) {
  const int from = direction.from.fd();
  if (!direction.pipe) direction.pipe = pipes_.take();
  if (!direction.pipe) return Step::failed;
  const ssize_t count = move_bytes(from, direction.pipe->write_end.get(), pipe_bytes);
  if (count > 0) {
    direction.in_pipe = static_cast<size_t>(count);
    return Step::progress;
  }
  if (count < 0 && errno != EAGAIN) return Step::failed;

  // splice() stops for good at an urgent byte, so that one is carried by hand.
  char urgent = 0;
  if (sockatmark(from) == 1 && recv(from, &urgent, 1, MSG_PEEK) == 1) {
    if (send(direction.to.fd(), &urgent, 1, MSG_OOB | MSG_NOSIGNAL) < 0) {
      return errno == EAGAIN ? Step::wait_to_write : Step::failed;
    }
    direction.bytes += static_cast<uint64_t>(recv(from, &urgent, 1, 0) == 1);
    return Step::progress;
  }
  return count == 0 ? Step::end_of_stream : Step::wait_to_read;
}

Flow::Step Flow::drain(Direction& direction) {
  const ssize_t count =
      move_bytes(direction.pipe->read_end.get(), direction.to.fd(), direction.in_pipe);
  if (count < 0) return errno == EAGAIN ? Step::wait_to_write : Step::failed;
  direction.in_pipe -= static_cast<size_t>(count);
  direction.bytes += static_cast<uint64_t>(count);
  return Step::progress;
}

void Flow::finish(Direction& direction, bool failed) {
  const bool could_not_write = failed && direction.in_pipe > 0;
  direction.done = true;
  failed_ = failed_ || failed;
  if (directions_[0].done && directions_[1].done) return end();
  // The side that has gone may have said why, as with HTTP's 413: the other direction reads on.
  if (could_not_write) return;
  if (failed_) return end();

  shutdown(direction.to.fd(), SHUT_WR);
  // No one reads this socket any more, so no one else would see it die.
  direction.from.when(Wait::broken, [this, &direction] {
    if (take_socket_error(direction.from.fd()) != 0) end();
  });
}

void Flow::end() {
  const Callback ended = std::move(ended_);
  ended();
}

}  // namespace gcipu
