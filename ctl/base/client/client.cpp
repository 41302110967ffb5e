#include "ctl/base/client/client.hpp"

#include <cstdlib>

#include "common/base/names.hpp"

namespace gcipu {

std::string default_socket() {
  const char* given = std::getenv("GCCTL_SOCKET");
  return given != nullptr && *given != '\0' ? given : default_socket_path;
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
