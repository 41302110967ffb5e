#pragma once

#include <openssl/ssl.h>

#include <map>
#include <memory>

#include "common/base/clock.hpp"
#include "common/net/address.hpp"

namespace gcipu {

/// Even a resumed handshake makes a key in the first group that is offered, and P-384 costs twenty
/// times what X25519 does. This changes only the order of the groups that the host's settings
/// allow.
void offer_cheapest_group_first(SSL_CTX* context);

/// Remembers each BMC's TLS session. A whole handshake costs us, and the BMC, many times as much as
/// the check that it is made for.
class TlsSessions {
 public:
  /// Call this before a handshake. Returns whether it will try to resume a session.
  bool offer(Ipv4 peer, SSL* connection);
  /// Call this after a reply, since TLS 1.3 sends the session only once the handshake has ended.
  void keep(Ipv4 peer, SSL* connection);
  /// Some servers fail a handshake that offers a session, so this one is offered none for a while.
  void withhold(Ipv4 peer);
  bool has_met(Ipv4 peer) const { return entries_.contains(peer); }

 private:
  struct Entry {
    std::shared_ptr<SSL_SESSION> session;
    Time ends;
    bool is_withheld = false;
  };

  std::map<Ipv4, Entry> entries_;
};

}  // namespace gcipu
