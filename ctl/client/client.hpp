#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>

#include "common/error.hpp"
#include "common/json.hpp"

namespace gcipu {

inline constexpr auto reply_limit = std::chrono::milliseconds(30000);
inline constexpr const char* restart_fix =
    "if the daemon is older than this tool, run `systemctl restart gc-ipu-network`";

/// A way to the daemon. Every call throws Error, with the daemon's own cause and fix.
class Client {
 public:
  virtual ~Client() = default;

  virtual Json call(const std::string& method, const Json& parameters) = 0;
  Json call(const std::string& method) { return call(method, Json::object()); }
  /// Hands over each event. It ends only by throwing.
  virtual void watch(const std::function<void(const Json&)>& on_event) = 0;
};

/// $GCCTL_SOCKET, or the usual path.
std::string default_socket();

/// Connects for each call, so one client outlives a restart of the daemon.
std::unique_ptr<Client> socket_client(std::string path);

std::unique_ptr<Client> bus_client();

/// The socket at `path`, or the bus if that is empty.
inline std::unique_ptr<Client> client_for(const std::string& path) {
  return path.empty() ? bus_client() : socket_client(path);
}

/// A reply of GetStatus, or nothing if no daemon answers.
std::optional<Json> status_from(Client& client);

/// Its name, from a reply of GetStatus.
std::string management_link(const Json& status);

/// The exit status that every tool gives for an error.
int exit_status_for(const Error& error);

}  // namespace gcipu
