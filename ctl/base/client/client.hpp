#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>

#include "common/api/methods.hpp"
#include "common/api/schema.hpp"
#include "common/files/fd.hpp"
#include "common/text/json_codec.hpp"
#include "ctl/base/client/status.hpp"

namespace gcipu {

inline constexpr auto reply_limit = std::chrono::milliseconds(30000);
inline constexpr const char* restart_fix =
    "if the daemon is older than this tool, run `systemctl restart gc-ipu-network`";

/// The way to the daemon, for any thread. Each call connects anew, so a client outlives a restart
/// of the daemon. Every call throws Error, with the daemon's own cause and fix.
class Client {
 public:
  explicit Client(std::string socket_path) : socket(std::move(socket_path)) {}
  virtual ~Client() = default;

  /// The path of the daemon's socket, even if the calls go by D-Bus.
  const std::string socket;

  template <typename M>
  typename M::Reply call(const M& request) {
    return decode<typename M::Reply>(call_for_json(request));
  }

  /// The reply as the daemon sent it, with any keys that this release does not know.
  template <typename M>
  Json call_for_json(const M& request) {
    return send_in_turn(api::method_of<M>, encode(request));
  }

  /// Calls `on_event` with each api::Event as the daemon sent it. It ends only by throwing.
  virtual void watch(const std::function<void(const Json&)>& on_event) = 0;

  /// Opens one of the lock files beside the socket. Throws Error if the caller may not `act`.
  Fd open_lock(const char* suffix, const char* act) const;

 private:
  Json send_in_turn(const api::Method& method, const Json& parameters);
  virtual Json send(const api::Method& method, const Json& parameters) = 0;
};

/// $GCCTL_SOCKET, or the usual path.
std::string default_socket();

std::shared_ptr<Client> socket_client(std::string path = default_socket());
std::shared_ptr<Client> bus_client();

/// Returns nothing if no daemon answers.
std::optional<api::Status> status_from(Client& client);

/// The exit status that every tool gives for an error.
int exit_status_for(const Error& error);

}  // namespace gcipu
