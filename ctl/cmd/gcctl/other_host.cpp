// `gcctl -H HOST VERB` runs the verb on another host, through the user's own ssh.

#include <unistd.h>

#include "common/base/containers.hpp"
#include "ctl/cmd/gcctl/verbs.hpp"

namespace gcipu {

std::optional<std::string> take_host(Words& arguments) {
  for (auto word = arguments.begin(); word != arguments.end() && *word != "--"; ++word) {
    std::string host;
    if (word->starts_with("--host=") || (word->starts_with("-H") && word->size() > 2)) {
      host = word->substr(word->starts_with("-H") ? 2 : word->find('=') + 1);
    } else if (*word != "-H" && *word != "--host") {
      continue;
    } else if (word + 1 != arguments.end()) {
      host = word[1];
      arguments.erase(word + 1);
    }
    arguments.erase(word);
    if (!host.empty() && !host.starts_with('-') && printable(host, 300) == host) return host;
    throw Error(ErrorKind::invalid_argument, "-H needs a host",
                "write it like `gcctl -H admin@server1 status`");
  }
  return std::nullopt;
}

int run_on_host(const std::string& host, const Words& arguments) {
  constexpr int ssh_failed = 255;
  constexpr int no_such_command = 127;
  Words remote{"gcctl"};
  append(remote, arguments);
  // A terminal lets the verb ask and use colour. It would mix errors into JSON, so JSON has none.
  const bool has_terminal =
      isatty(STDIN_FILENO) == 1 && isatty(STDOUT_FILENO) == 1 && !contains(arguments, "--json");
  const int status = run_on_terminal({{"ssh", has_terminal ? "-t" : "-T", "-o", "LogLevel=ERROR",
                                       "--", host, command_line(remote)}});
  if (status == ssh_failed) {
    throw Error(ErrorKind::unreachable, "cannot reach " + host + " by SSH",
                fmt::format("see what ssh printed; `ssh {}` must work", shell_word(host)));
  }
  if (status == no_such_command) {
    throw Error(ErrorKind::unreachable, host + " has no gcctl",
                "check the host's name, or install gc-ipu-network there");
  }
  return status;
}

}  // namespace gcipu
