#include "daemon/clients/tls_sessions.hpp"

#include <openssl/err.h>

#include "common/base/containers.hpp"
#include "common/settings/settings.hpp"

namespace gcipu {
namespace {

/// A resumed session shows the certificate that it began with, so a new one is seen after this.
constexpr auto session_lifetime = std::chrono::minutes(10);
constexpr size_t most_sessions = size_t{4} * max_units;

}  // namespace

void offer_cheapest_group_first(SSL_CTX* context) {
  // OpenSSL tells only a server which groups a client has, so one is shown our hello.
  const std::shared_ptr<SSL_CTX> listener(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  const std::shared_ptr<SSL> client(SSL_new(context), SSL_free);
  const std::shared_ptr<SSL> server(SSL_new(listener.get()), SSL_free);
  BIO* near = nullptr;
  BIO* far = nullptr;
  if (!client || !server || BIO_new_bio_pair(&near, 0, &far, 0) != 1) return;
  SSL_set_bio(client.get(), near, near);
  SSL_set_bio(server.get(), far, far);
  SSL_connect(client.get());
  SSL_accept(server.get());
  std::vector<int> groups(static_cast<size_t>(SSL_get1_groups(server.get(), nullptr)));
  SSL_get1_groups(server.get(), groups.data());
  for (const int cheap : {NID_X9_62_prime256v1, NID_X25519})
    std::stable_partition(groups.begin(), groups.end(), [&](int group) { return group == cheap; });
  // A group that has no number here, such as a post-quantum one, makes this fail and change
  // nothing.
  SSL_CTX_set1_groups(context, groups.data(), static_cast<long>(groups.size()));
  ERR_clear_error();
}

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
