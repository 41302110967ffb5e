#include "daemon/forward/flow.hpp"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <cerrno>
#include <utility>

#include "common/net/sockets.hpp"

namespace gcipu {
namespace {

constexpr int pipe_bytes = 1 << 18;
constexpr ssize_t short_message_bytes = 16384;
constexpr size_t max_idle_pipes = 8;
/// This takes about a millisecond to relay, and the flows of one turn share it, so no flow
/// waits much longer.
constexpr size_t bytes_per_turn = 1 << 20;
constexpr int steps_per_turn = 16;
constexpr auto target_connect_limit = std::chrono::seconds(5);
constexpr auto grace_time = std::chrono::seconds(10);

/// A dead peer is dropped after two minutes.
void keep_alive(int fd) {
  set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
  set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, 60);
  set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, 10);
  set_option(fd, IPPROTO_TCP, TCP_KEEPCNT, 6);
}

ssize_t move_bytes(int from, int to, size_t most, unsigned flags = 0) {
  return splice(from, nullptr, to, nullptr, most, SPLICE_F_MOVE | SPLICE_F_NONBLOCK | flags);
}

}  // namespace

std::optional<Pipe> PipePool::take() try {
  if (idle_.empty())
    fcntl(idle_.emplace_back(make_pipe(O_NONBLOCK)).read_end.get(), F_SETPIPE_SZ, pipe_bytes);
  Pipe pipe = std::move(idle_.back());
  idle_.pop_back();
  return pipe;
} catch (const Error&) {
  return std::nullopt;
}

void PipePool::give_back(Pipe pipe) {
  if (idle_.size() < max_idle_pipes) idle_.push_back(std::move(pipe));
}

void tune_for_relay(int fd) {
  set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
  set_option(fd, SOL_SOCKET, SO_OOBINLINE, 1);
}

void tune_towards_machine(int fd) {
  tune_for_relay(fd);
  // The handshake's last ACK then rides on the client's first bytes.
  set_option(fd, IPPROTO_TCP, TCP_QUICKACK, 0);
}

void reset_on_close(int fd) {
  const linger at_once{1, 0};
  setsockopt(fd, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
}

Flow::Flow(Loop& loop, RelayPoller& poller, PipePool& pipes, TrafficCounters& counters, Fd client,
           Fd machine, Callback ended)
    : poller_(poller),
      pipes_(pipes),
      counters_(counters),
      ended_(std::move(ended)),
      client_(poller, std::move(client)),
      machine_(poller, std::move(machine)),
      deadline_(loop),
      directions_{{{client_, machine_, counters.bytes_to_machine},
                   {machine_, client_, counters.bytes_from_machine}}} {
  machine_.when(Wait::writable, [this] { connected(); });
  deadline_.after(target_connect_limit, [this] {
    // Keep-alive is set this late because most flows end sooner, and so save the system calls.
    keep_alive(client_.fd());
    keep_alive(machine_.fd());
    if (is_connected_) return;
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
  is_connected_ = true;
  // A machine may answer and reset before we look, and its answer must still be passed on.
  const int error = take_socket_error(machine_.fd());
  failed_ = error != 0;
  if (failed_ && error != ECONNRESET && error != EPIPE) {
    ++counters_.failed;
    return end();
  }
  for (RelaySocket* socket : {&client_, &machine_})
    socket->when(Wait::broken, [this] { end_after_grace(); });
  auto& [request, reply] = directions_;
  reply.from.when(Wait::readable, [this] { pump(directions_[1]); });
  const uint64_t sent_before = request.bytes;
  const Step step = advance(request);
  // The client may be waiting for the machine to speak first, so the handshake must end now.
  if (request.bytes == sent_before) set_option(machine_.fd(), IPPROTO_TCP, TCP_QUICKACK, 1);
  follow(request, step);
}

Flow::Step Flow::advance(Direction& direction) {
  Step step = Step::progress;
  const size_t share = bytes_per_turn / poller_.sockets_in_turn();
  const uint64_t enough = direction.bytes + share;
  for (int i = 0; i < steps_per_turn && direction.bytes < enough && step == Step::progress; ++i)
    step = direction.in_pipe > 0 ? drain(direction) : fill(direction, share);
  // Bytes may arrive before the next turn without waking anyone, so that turn must read.
  if (direction.next_read == Step::wait_to_read) direction.next_read = Step::progress;
  if (direction.pipe && direction.in_pipe == 0)
    pipes_.give_back(*std::exchange(direction.pipe, std::nullopt));
  return step;
}

void Flow::follow(Direction& direction, Step step) {
  if (step == Step::end_of_stream || step == Step::failed)
    return finish(direction, step == Step::failed);
  const auto resume = [this, &direction] { pump(direction); };
  if (step == Step::wait_to_read) return direction.from.when(Wait::readable, resume);
  if (step == Step::wait_to_write) return direction.to.when(Wait::writable, resume);
  // The flow has used its turn, and goes on after the loop's other work.
  if (direction.in_pipe > 0) return direction.to.as_soon_as(Wait::writable, resume);
  direction.from.as_soon_as(Wait::readable, resume);
}

Flow::Step Flow::fill(Direction& direction, size_t most) {
  if (direction.next_read != Step::progress)
    return std::exchange(direction.next_read, Step::progress);
  const int from = direction.from.fd();
  if (!direction.pipe) direction.pipe = pipes_.take();
  if (!direction.pipe) return Step::failed;
  const ssize_t count = move_bytes(from, direction.pipe->write_end.get(), most);
  if (count < 0 && errno != EAGAIN) return Step::failed;
  if (count <= 0)
    return pass_urgent_byte(direction, count == 0 ? Step::end_of_stream : Step::wait_to_read);
  direction.in_pipe = static_cast<size_t>(count);
  if (count < short_message_bytes) direction.next_read = look_ahead(from);
  return Step::progress;
}

/// Unlike a read, this leaves any error for the next splice to find.
Flow::Step Flow::look_ahead(int fd) {
  pollfd state{fd, POLLIN | POLLRDHUP, 0};
  if (poll(&state, 1, 0) == 0) return Step::wait_to_read;
  int unread = 0;
  const bool has_ended =
      state.revents == (POLLIN | POLLRDHUP) && ioctl(fd, FIONREAD, &unread) == 0 && unread == 0;
  return has_ended ? Step::end_of_stream : Step::progress;
}

/// splice() stops for good at an urgent byte, so that one is carried by hand.
Flow::Step Flow::pass_urgent_byte(Direction& direction, Step otherwise) {
  const int from = direction.from.fd();
  char urgent = 0;
  if (sockatmark(from) != 1 || recv(from, &urgent, 1, MSG_PEEK) != 1) return otherwise;
  if (send(direction.to.fd(), &urgent, 1, MSG_OOB | MSG_NOSIGNAL) < 0)
    return errno == EAGAIN ? Step::wait_to_write : Step::failed;
  direction.bytes += static_cast<uint64_t>(recv(from, &urgent, 1, 0) == 1);
  return Step::progress;
}

Flow::Step Flow::drain(Direction& direction) {
  // The last bytes wait for our FIN, and share its packet.
  const ssize_t count =
      move_bytes(direction.pipe->read_end.get(), direction.to.fd(), direction.in_pipe,
                 direction.next_read == Step::end_of_stream ? SPLICE_F_MORE : 0);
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
  // The side that closed may have sent a reason, such as HTTP 413, so that is still passed on.
  if (could_not_write) return end_after_grace();
  if (failed_) return end();

  shutdown(direction.to.fd(), SHUT_WR);
  // No one reads this socket any more, so no one else would see it die.
  const auto end_if_broken = [this, &direction] {
    if (take_socket_error(direction.from.fd()) != 0) end();
  };
  direction.from.when(Wait::broken, end_if_broken);
  end_if_broken();
}

/// Ends the flow after a time, since the side that remains may never read what is left.
void Flow::end_after_grace() {
  deadline_.after(grace_time, [this] { end(); });
}

void Flow::end() {
  const Callback ended = std::move(ended_);
  ended();
}

}  // namespace gcipu
