#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>

#include "common/api/methods.hpp"
#include "common/api/schema.hpp"
#include "common/text/json_codec.hpp"
#include "ctl/base/client/status.hpp"

namespace gcipu {

inline constexpr auto reply_limit = std::chrono::milliseconds(30000);
inline constexpr const char* restart_fix =
    "if the daemon is older than this tool, run `systemctl restart gc-ipu-network`";

/// A connection to the daemon. Every call throws Error, with the daemon's own cause and fix.
class Client {
 public:
  virtual ~Client() = default;

  template <typename M>
  typename M::Reply call(const M& request) {
    return decode<typename M::Reply>(call_for_json(request));
  }

  /// The reply as the daemon sent it, with any keys that this release does not know.
  template <typename M>
  Json call_for_json(const M& request) {
    return send(api::method_of<M>, encode(request));
  }

  /// Calls `on_event` with each api::Event as the daemon sent it. It ends only by throwing.
  virtual void watch(const std::function<void(const Json&)>& on_event) = 0;

 private:
  virtual Json send(const api::Method& method, const Json& parameters) = 0;
};

/// $GCCTL_SOCKET, or the usual path.
std::string default_socket();

/// This client connects anew for each call, so it outlives a restart of the daemon.
std::unique_ptr<Client> socket_client(std::string path);

std::unique_ptr<Client> bus_client();

/// A client of the socket at `path`, or of the bus if `path` is empty.
inline std::unique_ptr<Client> client_for(const std::string& path) {
  return path.empty() ? bus_client() : socket_client(path);
}

/// Returns nothing if no daemon answers.
std::optional<api::Status> status_from(Client& client);

/// The exit status that every tool gives for an error.
int exit_status_for(const Error& error);

}  // namespace gcipu
