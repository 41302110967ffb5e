#include "daemon/clients/tls_sessions.hpp"

#include "common/base/containers.hpp"
#include "common/settings/settings.hpp"

namespace gcipu {
namespace {

/// A resumed session shows the certificate that it began with, so a new one is seen after this.
constexpr auto session_lifetime = std::chrono::minutes(10);
constexpr size_t most_sessions = size_t{4} * max_units;

}  // namespace

bool TlsSessions::offer(Ipv4 peer, SSL* connection) {
  Entry* entry = find_value(entries_, peer);
  if (entry == nullptr || entry->ends < Clock::now()) {
    entries_.erase(peer);
    return false;
  }
  const auto session = std::exchange(entry->session, nullptr);
  return session && SSL_set_session(connection, session.get()) == 1;
}

void TlsSessions::keep(Ipv4 peer, SSL* connection) {
  if (entries_.size() > most_sessions) entries_.clear();
  Entry& entry =
      entries_.try_emplace(peer, Entry{.ends = Clock::now() + session_lifetime}).first->second;
  const SSL_SESSION* session = SSL_get0_session(connection);
  if (entry.session || entry.is_withheld || session == nullptr ||
      SSL_SESSION_is_resumable(session) != 1)
    return;
  // OpenSSL spoils the original when a connection ends without its goodbye.
  entry.session.reset(SSL_SESSION_dup(session), SSL_SESSION_free);
}

void TlsSessions::withhold(Ipv4 peer) {
  entries_[peer] = {nullptr, Clock::now() + session_lifetime, true};
}

}  // namespace gcipu
