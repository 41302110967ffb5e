#include "ctl/power/power.hpp"

#include <algorithm>

#include "common/text.hpp"
#include "ctl/system/interrupt.hpp"
#include "ctl/system/parallel.hpp"
#include "ctl/views/progress.hpp"
#include "ctl/views/views.hpp"

namespace gcipu {
namespace {

using namespace std::chrono_literals;

constexpr auto shutdown_limit = 3min;
constexpr auto boot_limit = 10min;

class Switch {
 public:
  Switch(Console& console, const std::string& socket, const Json& unit)
      : console_(console),
        client_(client_for(socket)),
        unit_(shown(unit, "unit")),
        bmc_(member(member(unit, "bmc"), "mac")) {}

  void turn_off(bool hard) {
    if (!is_off()) client_->call("SetPower", {{"target", unit_}, {"on", false}, {"hard", hard}});
    if (!poll_until(shutdown_limit, [&] { return is_off(); })) {
      throw Error("it is still on after three minutes",
                  hard ? "check its BMC" : "try again with --hard");
    }
    say("off");
  }

  void turn_on() {
    if (is_running()) return say("on");
    client_->call("SetPower", {{"target", unit_}, {"on", true}});
    say("booting");
    if (!poll_until(boot_limit, [&] { return is_running(); })) {
      throw Error("after ten minutes: " + lacking(member(details(), "unit")), "see `gcctl status`");
    }
    say("on");
  }

 private:
  /// Consent was given for a machine, and its number may have gone to another since.
  Json details() const {
    Json now = client_->call("GetUnit", {{"unit", unit_}});
    if (member(member(member(now, "unit"), "bmc"), "mac") != bmc_)
      throw Error("it is another machine now than when you asked", "see `gcctl status`");
    return now;
  }

  bool is_off() const {
    const Json now = details();
    const Json& unit = member(now, "unit");
    return member(now, "power") == "off" && is_up(member(unit, "bmc")) &&
           !is_up(member(unit, "gateway")) && !is_up(member(unit, "rnic"));
  }

  bool is_running() const {
    const Json now = details();
    return member(now, "power") != "off" && is_up(member(member(now, "unit"), "gateway")) &&
           is_up(member(member(now, "unit"), "rnic"));
  }

  void say(const char* state) { console_.progress(fmt::format("unit {}: {}", unit_, state)); }

  Console& console_;
  std::unique_ptr<Client> client_;
  std::string unit_;
  Json bmc_;
};

}  // namespace

void confirm_power(Console& console, PowerVerb verb, const std::vector<Json>& units) {
  if (verb == PowerVerb::on) return;
  Words numbers;
  for (const Json& unit : units) numbers.push_back(shown(unit, "unit"));
  const auto question =
      fmt::format("Stop any job on unit{} {}, and power {}?", units.size() > 1 ? "s" : "",
                  join(numbers), verb == PowerVerb::off ? "off" : "cycle");
  if (!Console::can_ask() || !console.confirm(question, false)) {
    throw Error("that would stop running jobs, so it was not done", "if you mean it, give --yes");
  }
}

Json change_power(Console& console, const std::string& socket, PowerVerb verb, bool hard,
                  const std::vector<Json>& units) {
  outlive_terminal();
  std::vector<Json> results(units.size());
  in_parallel(units.size(), [&](size_t i) {
    const std::string unit = shown(units[i], "unit");
    results[i] = {{"unit", member(units[i], "unit")}, {"power", nullptr}, {"error", nullptr}};
    try {
      Switch machine(console, socket, units[i]);
      if (verb != PowerVerb::on) machine.turn_off(hard);
      if (verb != PowerVerb::off) machine.turn_on();
      results[i]["power"] = verb == PowerVerb::off ? "off" : "on";
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::not_permitted || error.kind() == ErrorKind::unreachable) throw;
      console.report("unit " + unit, error);
      results[i]["error"] = error_json(error);
    }
  });
  return results;
}

int power_exit_status(const Json& results) {
  return std::all_of(results.begin(), results.end(),
                     [](const Json& r) { return member(r, "error").is_null(); })
             ? 0
             : 1;
}

}  // namespace gcipu
