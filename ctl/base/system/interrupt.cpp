#include "ctl/base/system/interrupt.hpp"

#include <atomic>
#include <csignal>
#include <thread>

#include "common/base/clock.hpp"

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

bool is_interrupted() { return interrupted; }

void check_interrupt() {
  if (interrupted) throw Interrupted();
}

bool poll_until(std::chrono::duration<double> limit, const std::function<bool()>& condition,
                std::chrono::milliseconds pause) {
  for (const Time start = Clock::now(); !condition();) {
    check_interrupt();
    if (Clock::now() - start >= limit) return false;
    std::this_thread::sleep_for(pause);
  }
  return true;
}

}  // namespace gcipu
