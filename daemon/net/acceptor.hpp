#pragma once

#include <functional>

#include "daemon/runtime/loop.hpp"

namespace gcipu {

/// Hands over each connection to a listening socket, already non-blocking.
class Acceptor {
 public:
  Acceptor(Loop& loop, Fd listener, std::function<void(Fd)> accepted);

 private:
  void wait();
  void accept_some();

  std::function<void(Fd)> accepted_;
  Descriptor listener_;
  Timer pause_;
};

}  // namespace gcipu
