// ssh runs this to get a connection that is tied to the pod's link, and to get the password. It
// does so once or twice for each machine, so this is a program that starts quickly.
#include "common/base/error.hpp"
#include "common/files/files.hpp"
#include "common/net/sockets.hpp"
#include "common/net/unix_socket.hpp"
#include "common/text/text.hpp"
#include "ctl/machines/ssh/ssh_command.hpp"

namespace gcipu {
namespace {

/// Hands ssh a connected socket, in the way that ProxyUseFdpass in ssh_config(5) describes.
int pass_connection(const std::string& target) try {
  const Words words = split(target, ' ');
  const Ipv4 address = Ipv4::parse(words.at(0)).value();
  const std::string& link = words.at(1);
  const std::string control_path = target.substr(words[0].size() + link.size() + 2);
  const Fd connection = connect_as_user({address, 22}, link, control_path, 5000);
  if (!connection) throw Error(errno_text(errno));
  return send_descriptors(STDOUT_FILENO, std::string(1, '\0'), {connection.get()}) ? 0 : 1;
} catch (const Error& error) {
  fmt::print(stderr, "{}{}\n", cannot_connect, error.what());
  return 1;
}

}  // namespace
}  // namespace gcipu

int main(int argc, char** argv) try {
  using namespace gcipu;
  const char* target = std::getenv(target_variable);
  if (target != nullptr && argc == 3 && argv[1] == std::string_view("-c"))
    return pass_connection(target);
  const char* password_file = std::getenv(password_variable);
  // ssh also asks for the passphrases of keys this way.
  if (password_file == nullptr || argc != 2 ||
      std::string_view(argv[1]).starts_with("Enter passphrase"))
    return 1;
  fmt::print("{}\n", read_file(password_file, 4096).value_or(""));
  return 0;
} catch (const std::exception&) {
  return 1;
}
