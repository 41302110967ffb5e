#include "ctl/gcctl/wait.hpp"

#include <map>
#include <thread>
#include <utility>

#include "common/clock.hpp"
#include "common/text.hpp"
#include "ctl/gcctl/views.hpp"

namespace gcipu {
namespace {

using namespace std::chrono_literals;
using Seconds = std::chrono::duration<double>;

constexpr auto poll_interval = 100ms;
/// A daemon that has just been started has no socket yet, and one that restarts soon has one again.
constexpr auto patience_at_first = 2s;
constexpr auto patience_later = 30s;

/// Empty if the unit does not hold the pod back.
std::string lacking(const Json& unit) {
  const std::string state = shown(unit, "state");
  if (state == "ready" || state == "disabled") return {};
  if (state == "off") return "powered off";
  std::vector<std::string> parts;
  for (const auto& [key, name] :
       {std::pair{"bmc", "BMC"}, {"gateway", "gateway"}, {"rnic", "RNIC"}}) {
    const Json& part = member(unit, key);
    if (member(part, "address").is_null()) {
      parts.push_back(fmt::format("no {} yet", name));
    } else if (member(part, "state") != "up") {
      parts.push_back(fmt::format("{} {}", name, shown(part, "state")));
    }
  }
  return parts.empty() ? state : join(parts);
}

class Progress {
 public:
  void show(const Json& status, Seconds elapsed) {
    for (const Json& unit : member(status, "units")) {
      const std::string missing = lacking(unit);
      std::string line = missing.empty() ? shown(unit, "state") : missing;
      if (missing.empty() && !member(unit, "serial").is_null())
        line += ", " + shown(unit, "serial");
      if (std::exchange(lines_[shown(unit, "unit")], line) == line) continue;
      fmt::print("{} unit {}: {}\n", paint(fmt::format("{:6.1f}s", elapsed.count()), Tone::faint),
                 shown(unit, "unit"), paint(line, missing.empty() ? Tone::good : Tone::plain));
    }
    std::fflush(stdout);
  }

 private:
  std::map<std::string, std::string> lines_;
};

void explain_timeout(const Json& status, double seconds) {
  std::string text =
      fmt::format("gcctl: the pod is not ready after {} s: {}\n", seconds, readiness(status));
  for (const Json& unit : member(status, "units")) {
    const std::string missing = lacking(unit);
    if (!missing.empty()) text += fmt::format("  unit {}: {}\n", shown(unit, "unit"), missing);
  }
  for (const Json& warning : member(status, "warnings")) {
    text +=
        wrap("  Warning: ", shown(warning, "message")) + wrap("      Fix: ", shown(warning, "fix"));
  }
  if (member(status, "warnings").empty()) {
    text += wrap("  Fix: ", "check each machine's power and cables; a boot can take minutes");
  }
  fmt::print(stderr, "{}", text);
}

}  // namespace

int wait_for_pod(Client& client, std::optional<double> timeout_seconds, bool as_json) {
  const Time start = Clock::now();
  Time give_up = start + patience_at_first;
  Progress progress;
  for (;; std::this_thread::sleep_for(poll_interval)) {
    const Seconds elapsed = Clock::now() - start;
    const bool timed_out = timeout_seconds && elapsed.count() >= *timeout_seconds;
    Json status;
    try {
      status = client.call("GetStatus");
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::unreachable || timed_out || Clock::now() > give_up) throw;
      continue;
    }
    give_up = Clock::now() + patience_later;
    const bool ready = member(status, "state") == "ready";
    if (!as_json) progress.show(status, elapsed);
    if (!ready && !timed_out) continue;

    if (as_json) fmt::print("{}\n", to_text(status, 2));
    if (!ready) {
      explain_timeout(status, *timeout_seconds);
    } else if (!as_json) {
      fmt::print("{}.\n", readiness(status));
    }
    return ready ? 0 : 1;
  }
}

}  // namespace gcipu
