#include "ctl/remote/ssh_helper.hpp"

#include "common/error.hpp"
#include "common/files.hpp"
#include "common/sockets.hpp"
#include "common/unix_socket.hpp"

namespace gcipu {
namespace {

/// As ProxyUseFdpass in ssh_config(5) asks.
int pass_connection(const std::string& control_path, const std::string& link, Ipv4 address) try {
  const Fd connection = connect_as_user({address, 22}, link, control_path, 5000);
  if (!connection) throw Error(errno_text(errno));
  return send_descriptors(STDOUT_FILENO, std::string(1, '\0'), {connection.get()}) ? 0 : 1;
} catch (const Error& error) {
  fmt::print(stderr, "{}{}\n", cannot_connect, error.what());
  return 1;
}

}  // namespace

std::optional<int> serve_ssh(int argc, char** argv) {
  if (argc == 5 && std::string_view(argv[1]) == connect_flag) {
    return pass_connection(argv[2], argv[3], Ipv4::parse(argv[4]).value());
  }
  const char* password_file = std::getenv(password_variable);
  if (password_file == nullptr || argc != 2) return std::nullopt;
  // ssh also asks for the passphrases of keys this way.
  if (std::string_view(argv[1]).starts_with("Enter passphrase")) return 1;
  fmt::print("{}\n", read_file(password_file, 4096).value_or(""));
  return 0;
}

}  // namespace gcipu
