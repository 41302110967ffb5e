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
  Switch(Console& console, const std::string& socket, const api::Unit& unit)
      : console_(console),
        client_(client_for(socket)),
        unit_(std::to_string(unit.unit)),
        bmc_(mac_of(unit.bmc)) {}

  void turn_off(bool hard) {
    if (!is_off()) client_->call(api::SetPower{.target = unit_, .on = false, .hard = hard});
    if (!poll_until(shutdown_limit, [&] { return is_off(); })) {
      throw Error("it is still on after three minutes",
                  hard ? "check its BMC" : "try again with --hard");
    }
    say("off");
  }

  void turn_on() {
    if (is_running()) return say("on");
    client_->call(api::SetPower{.target = unit_, .on = true});
    say("booting");
    if (!poll_until(boot_limit, [&] { return is_running(); })) {
      throw Error("after ten minutes: " + lacking(details().unit), "see `gcctl status`");
    }
    say("on");
  }

 private:
  /// Consent was given for a machine, and its number may have gone to another since.
  api::UnitDetails details() const {
    api::UnitDetails now = client_->call(api::GetUnit{unit_});
    if (mac_of(now.unit.bmc) != bmc_)
      throw Error("it is another machine now than when you asked", "see `gcctl status`");
    return now;
  }

  bool is_off() const {
    const api::UnitDetails now = details();
    return now.power == api::Power::off && is_up(now.unit.bmc) && !is_up(now.unit.gateway) &&
           !is_up(now.unit.rnic);
  }

  bool is_running() const {
    const api::UnitDetails now = details();
    return now.power != api::Power::off && is_up(now.unit.gateway) && is_up(now.unit.rnic);
  }

  void say(const char* state) { console_.progress(fmt::format("unit {}: {}", unit_, state)); }

  Console& console_;
  std::unique_ptr<Client> client_;
  std::string unit_;
  std::optional<Mac> bmc_;
};

}  // namespace

void confirm_power(Console& console, PowerVerb verb, const std::vector<api::Unit>& units) {
  if (verb == PowerVerb::on) return;
  Words numbers;
  for (const api::Unit& unit : units) numbers.push_back(shown(unit.unit));
  const auto question =
      fmt::format("Stop any job on unit{} {}, and power {}?", units.size() > 1 ? "s" : "",
                  join(numbers), verb == PowerVerb::off ? "off" : "cycle");
  console.require_consent(/*given_by_flag=*/false, question,
                          would_stop_jobs("if you mean it, give --yes"));
}

std::vector<PowerResult> change_power(Console& console, const std::string& socket, PowerVerb verb,
                                      bool hard, const std::vector<api::Unit>& units) {
  outlive_terminal();
  std::vector<PowerResult> results(units.size());
  in_parallel(units.size(), [&](size_t i) {
    results[i].unit = units[i].unit;
    try {
      Switch machine(console, socket, units[i]);
      if (verb != PowerVerb::on) machine.turn_off(hard);
      if (verb != PowerVerb::off) machine.turn_on();
      results[i].power = verb == PowerVerb::off ? api::Power::off : api::Power::on;
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::not_permitted || error.kind() == ErrorKind::unreachable) throw;
      console.report(fmt::format("unit {}", units[i].unit), error);
      results[i].error = error;
    }
  });
  return results;
}

int power_exit_status(const std::vector<PowerResult>& results) {
  return std::ranges::any_of(results, [](const PowerResult& r) { return r.error.has_value(); }) ? 1
                                                                                                : 0;
}

}  // namespace gcipu
