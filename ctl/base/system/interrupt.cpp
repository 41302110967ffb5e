#include "ctl/base/system/interrupt.hpp"

#include <atomic>
#include <csignal>

#include "common/files/peek.hpp"
#include "common/text/text.hpp"
#include "ctl/base/system/process.hpp"
#include "ctl/base/system/timekeeper.hpp"

namespace gcipu {
namespace {

std::atomic<bool> interrupted = false;

void handle_with(void (*handler)(int)) {
  // SA_RESTART is left out, so that a signal ends the wait at a prompt.
  struct sigaction action {};
  action.sa_handler = handler;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) sigaction(signal, &action, nullptr);
}

}  // namespace

void catch_interrupts() {
  std::signal(SIGPIPE, SIG_IGN);
  handle_with([](int) { interrupted = true; });
}

void ignore_interrupts() {
  handle_with(SIG_IGN);
  interrupted = false;
}

void outlive_terminal() {
  std::signal(SIGHUP, SIG_IGN);
  std::signal(SIGPIPE, SIG_IGN);
}

void outlive_logout() {
  const auto is_in = [](const std::string& scope) {
    return peek("/proc/self/cgroup").find(scope) != std::string::npos;
  };
  const auto bus = [](const std::string& words) { return run({words_in("busctl " + words)}); };
  if (!is_in("/session-") || trim(bus("get-property org.freedesktop.login1 /org/freedesktop/login1 "
                                      "org.freedesktop.login1.Manager KillUserProcesses")
                                      .out) != "b true")
    return;
  // A user's own manager lasts past the logout only if that user lingers.
  const bool is_root = geteuid() == 0;
  const bool has_manager =
      is_root || run({{"loginctl", "--no-ask-password", "enable-linger"}}).succeeded();
  const std::string scope = fmt::format("gc-ipu-upgrade-{}.scope", getpid());
  const std::string request = fmt::format(
      "{} call org.freedesktop.systemd1 /org/freedesktop/systemd1 org.freedesktop.systemd1.Manager "
      "StartTransientUnit ssa(sv)a(sa(sv)) {} fail 1 PIDs au 1 {} 0",
      is_root ? "--system" : "--user", scope, getpid());
  if (!has_manager || !bus(request).succeeded() ||
      !poll_until(std::chrono::seconds(10), [&] { return is_in(scope); }))
    throw Error("this host kills your processes when you log out, so nothing was written",
                "run this with sudo");
}

bool is_interrupted() { return interrupted; }

void check_interrupt() {
  if (interrupted) throw Interrupted();
}

}  // namespace gcipu
