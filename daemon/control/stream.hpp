#pragma once

#include <deque>
#include <string>

#include "daemon/runtime/loop.hpp"

namespace gcipu {

/// A stream socket with a buffer each way.
class Stream {
 public:
  /// Streams that send the same bytes share them.
  using Bytes = std::shared_ptr<const std::string>;

  Stream(Loop& loop, Fd fd) : socket_(loop, std::move(fd)) {}

  /// What has arrived, for the owner to consume.
  std::string input;

  int fd() const { return socket_.fd(); }
  /// Adds some bytes to `input`, then calls back: with false if the peer will send no more.
  void read(std::function<void(bool)> done);
  /// Bytes for a peer that has gone are discarded.
  void write(Bytes bytes);
  size_t unsent() const { return unsent_; }
  /// Its part of the memory that the bytes which it is sending now take.
  size_t held() const;
  /// Calls back, never at once, when all has been sent.
  void when_sent(Callback done);
  /// The peer has closed both directions.
  bool is_closed() const;
  /// Calls back when the peer has closed both directions.
  void when_closed(Callback done) { socket_.when(Descriptor::Wait::broken, std::move(done)); }

 private:
  void flush();

  Descriptor socket_;
  std::deque<Bytes> output_;
  size_t sent_of_first_ = 0;
  size_t unsent_ = 0;
};

}  // namespace gcipu
