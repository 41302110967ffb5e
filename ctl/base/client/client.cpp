#include "ctl/base/client/client.hpp"

#include <semaphore>

#include "common/base/names.hpp"
#include "common/files/peek.hpp"

namespace gcipu {

std::string default_socket() {
  const std::string given = environment("GCCTL_SOCKET");
  return given.empty() ? default_socket_path : given;
}

Json Client::send_in_turn(const api::Method& method, const Json& parameters) {
  // A tool has a thread for each machine, and the daemon allows a user 64 connections.
  static std::counting_semaphore<> free_connections(24);
  free_connections.acquire();
  const std::shared_ptr<void> give_back(nullptr, [](void*) { free_connections.release(); });
  return send(method, parameters);
}

Fd Client::open_lock(const char* suffix, const char* act) const {
  Fd lock(open((socket + suffix).c_str(), O_RDONLY | O_CLOEXEC));
  if (lock) return lock;
  if (errno == ENOENT) throw Error("the daemon has not made " + socket + suffix, restart_fix);
  throw Error(ErrorKind::not_permitted,
              fmt::format("only root and the group {} may {}", admin_group, act),
              "run it with sudo");
}

std::optional<api::Status> status_from(Client& client) try {
  return client.call(api::GetStatus{});
} catch (const Error& error) {
  if (error.kind() != ErrorKind::unreachable) throw;
  return std::nullopt;
}

int exit_status_for(const Error& error) {
  if (error.kind() == ErrorKind::invalid_argument) return 2;
  if (error.kind() == ErrorKind::unreachable) return 3;
  return error.kind() == ErrorKind::not_permitted ? 4 : 1;
}

}  // namespace gcipu
