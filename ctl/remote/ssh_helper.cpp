#include "ctl/remote/ssh_helper.hpp"

#include <sys/socket.h>

#include <array>
#include <cstring>

#include "common/error.hpp"
#include "common/files.hpp"
#include "common/sockets.hpp"

namespace gcipu {
namespace {

/// As ProxyUseFdpass in ssh_config(5) asks.
int pass_connection(const std::string& link, Ipv4 address) {
  const Fd connection = connect_within({address, 22}, link, 5000);
  if (!connection) {
    fmt::print(stderr, "cannot connect: {}\n", errno_text(errno));
    return 1;
  }
  char byte = 0;
  iovec part{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr message{nullptr, 0, &part, 1, control.data(), control.size(), 0};
  const cmsghdr header{CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
  const int fd = connection.get();
  std::memcpy(control.data(), &header, sizeof header);
  std::memcpy(control.data() + CMSG_LEN(0), &fd, sizeof fd);
  return sendmsg(STDOUT_FILENO, &message, 0) == 1 ? 0 : 1;
}

}  // namespace

std::optional<int> serve_ssh(int argc, char** argv) {
  if (argc == 4 && std::string_view(argv[1]) == connect_flag) {
    return pass_connection(argv[2], Ipv4::parse(argv[3]).value());
  }
  const char* password_file = std::getenv(password_variable);
  if (password_file == nullptr || argc != 2) return std::nullopt;
  // ssh also asks for the passphrases of keys this way.
  if (std::string_view(argv[1]).starts_with("Enter passphrase")) return 1;
  fmt::print("{}\n", read_file(password_file, 4096).value_or(""));
  return 0;
}

}  // namespace gcipu
