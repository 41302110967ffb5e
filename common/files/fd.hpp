#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <utility>

#include "common/base/error.hpp"

namespace gcipu {

/// Owns a file descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(other.release()) {}
  Fd& operator=(Fd&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Fd() {
    if (fd_ >= 0) ::close(fd_);
  }

  int get() const { return fd_; }
  int release() { return std::exchange(fd_, -1); }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

inline Fd duplicate(int fd) { return Fd(fcntl(fd, F_DUPFD_CLOEXEC, 0)); }

struct Pipe {
  Fd read_end;
  Fd write_end;
};

inline Pipe make_pipe(int flags = 0) {
  std::array<int, 2> ends{};
  check_syscall(pipe2(ends.data(), O_CLOEXEC | flags), "make a pipe");
  return {Fd(ends[0]), Fd(ends[1])};
}

}  // namespace gcipu
