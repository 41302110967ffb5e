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

void Stream::write(Bytes bytes) {
  unsent_ += bytes->size();
  output_.push_back(std::move(bytes));
  if (output_.size() == 1) flush();
}

size_t Stream::held() const {
  if (output_.empty()) return 0;
  return output_.front()->size() / static_cast<size_t>(output_.front().use_count());
}

bool Stream::is_closed() const {
  pollfd state{fd(), 0, 0};
  return poll(&state, 1, 0) == 1;
}

void Stream::flush() {
  while (!output_.empty()) {
    const std::string_view rest = std::string_view(*output_.front()).substr(sent_of_first_);
    const ssize_t count = send(fd(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (count < 0 && errno == EAGAIN)
      return socket_.when(Descriptor::Wait::writable, [this] { flush(); });
    const size_t gone = count < 0 ? rest.size() : static_cast<size_t>(count);
    unsent_ -= gone;
    sent_of_first_ = gone < rest.size() ? sent_of_first_ + gone : 0;
    if (gone == rest.size()) output_.pop_front();
  }
}

void Stream::when_sent(Callback done) {
  socket_.when(Descriptor::Wait::writable,
               [this, done = std::move(done)] { output_.empty() ? done() : when_sent(done); });
}

}  // namespace gcipu
