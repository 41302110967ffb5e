#pragma once

#include <functional>

#include "daemon/runtime/loop.hpp"

namespace gcipu {

/// Hands over each connection to a listening socket, already non-blocking.
class Acceptor {
 public:
  /// It takes `per_turn` connections before the loop does other work.
  Acceptor(Loop& loop, Fd listener, std::function<void(Fd)> accepted, int per_turn = 16);

 private:
  void wait();
  void accept_some();

  std::function<void(Fd)> accepted_;
  int per_turn_;
  Descriptor listener_;
  Timer pause_;
};

}  // namespace gcipu
