#include "daemon/control/stream.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>

namespace gcipu {

void Stream::read(std::function<void(bool)> done) {
  socket_.when(Descriptor::Wait::readable, [this, done = std::move(done)] {
    std::array<char, 8192> chunk{};
    const ssize_t count = recv(fd(), chunk.data(), chunk.size(), 0);
    if (count < 0 && errno == EAGAIN) return read(done);
    if (count > 0) input.append(chunk.data(), static_cast<size_t>(count));
    done(count > 0);
  });
}

void Stream::write(std::string_view bytes) {
  const bool was_idle = output_.empty();
  output_ += bytes;
  if (was_idle) flush();
}

bool Stream::is_closed() const {
  pollfd state{fd(), 0, 0};
  return poll(&state, 1, 0) == 1;
}

void Stream::flush() {
  const ssize_t count = send(fd(), output_.data(), output_.size(), MSG_NOSIGNAL);
  if (count >= 0) output_.erase(0, static_cast<size_t>(count));
  if (count < 0 && errno != EAGAIN) output_.clear();
  if (!output_.empty()) socket_.when(Descriptor::Wait::writable, [this] { flush(); });
}

void Stream::when_sent(Callback done) {
  socket_.when(Descriptor::Wait::writable,
               [this, done = std::move(done)] { output_.empty() ? done() : when_sent(done); });
}

}  // namespace gcipu
