#pragma once

#include <array>
#include <unordered_map>

#include "daemon/runtime/loop.hpp"

namespace gcipu {

class RelaySocket;
using Wait = Descriptor::Wait;

/// An edge-triggered epoll set inside the loop. A Descriptor costs a system call for each wait and
/// three more to come and go, which for a short connection is a quarter of all its calls.
class RelayPoller {
 public:
  explicit RelayPoller(Loop& loop);

  /// How many sockets are being served in this turn of the loop.
  size_t sockets_in_turn() const { return sockets_in_turn_; }

 private:
  friend class RelaySocket;

  void dispatch();

  Descriptor epoll_;
  /// The key is an id, because an event can outlive its socket and descriptors are reused.
  std::unordered_map<uint64_t, RelaySocket*> sockets_;
  uint64_t last_id_ = 0;
  size_t sockets_in_turn_ = 0;
};

class RelaySocket {
 public:
  RelaySocket(RelayPoller& poller, Fd fd);
  RelaySocket(const RelaySocket&) = delete;
  RelaySocket& operator=(const RelaySocket&) = delete;
  ~RelaySocket() { poller_.sockets_.erase(id_); }

  int fd() const { return fd_.get(); }
  /// Calls back once, when the condition next arises. It must be known not to hold now.
  void when(Wait condition, Callback callback);
  /// Calls back once, even if the condition holds already.
  void as_soon_as(Wait condition, Callback callback);

 private:
  friend class RelayPoller;

  void register_with_poller(int operation) const;

  RelayPoller& poller_;
  Fd fd_;
  uint64_t id_;
  std::array<Callback, 3> waiting_;
};

}  // namespace gcipu
