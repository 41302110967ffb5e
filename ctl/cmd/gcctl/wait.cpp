#include <thread>

#include "common/base/clock.hpp"
#include "ctl/base/views/views.hpp"
#include "ctl/cmd/gcctl/verbs.hpp"

namespace gcipu {
namespace {

using namespace std::chrono_literals;
using Seconds = std::chrono::duration<double>;

constexpr auto poll_interval = 100ms;
/// These allow for a daemon that is still starting, and for one that restarts during the wait.
constexpr auto patience_at_first = 2s;
constexpr auto patience_later = 30s;

void explain_timeout(const api::Status& status, double seconds) {
  fmt::print(stderr, "gcctl: the pod is not ready after {} s: {}\n", seconds, readiness(status));
  for (const std::string& line : lacks_of(status)) fmt::print(stderr, "  {}\n", line);
  std::string text;
  for (const api::Warning& warning : status.warnings)
    text += wrap("  Warning: ", shown(warning.message)) + wrap("      Fix: ", shown(warning.fix));
  if (text.empty())
    text = wrap("  Fix: ", "check each machine's power and cables; a boot can take minutes");
  fmt::print(stderr, "{}", text);
}

}  // namespace

int wait_for_pod(Client& client, std::optional<double> timeout_seconds, bool any_job_will_do,
                 bool as_json) {
  const Time start = Clock::now();
  Time give_up = start + patience_at_first;
  UnitProgress progress;
  for (;; std::this_thread::sleep_for(poll_interval)) {
    const Seconds elapsed = Clock::now() - start;
    const bool timed_out = timeout_seconds && elapsed.count() >= *timeout_seconds;
    Json reply;
    bool could_run = false;
    try {
      could_run =
          any_job_will_do && client.call(api::CheckPod{}).level != api::CheckLevel::critical;
      reply = client.call_for_json(api::GetStatus{});
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::unreachable || timed_out || Clock::now() > give_up) throw;
      continue;
    }
    give_up = Clock::now() + patience_later;
    const auto status = decode<api::Status>(reply);
    const bool ready = could_run || is_ready(status);
    for (const std::string& line : progress.changes(status)) {
      if (!as_json)
        fmt::print("{} {}\n", paint(fmt::format("{:6.1f}s", elapsed.count()), Tone::faint), line);
    }
    std::fflush(stdout);
    if (!ready && !timed_out) continue;

    if (as_json) fmt::print("{}\n", to_text(reply, 2));
    if (!ready) explain_timeout(status, *timeout_seconds);
    if (ready && !as_json) fmt::print("{}.\n", readiness(status));
    return ready ? 0 : 1;
  }
}

}  // namespace gcipu
