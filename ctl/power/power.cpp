#include "ctl/power/power.hpp"

#include "common/containers.hpp"
#include "ctl/system/interrupt.hpp"
#include "ctl/system/parallel.hpp"
#include "ctl/views/views.hpp"

namespace gcipu {
namespace {

constexpr std::chrono::minutes shutdown_limit{3};
constexpr std::chrono::minutes boot_limit{10};

bool is_off(const api::UnitDetails& now) {
  return now.power == api::Power::off && is_up(now.unit.bmc) && !is_up(now.unit.gateway) &&
         !is_up(now.unit.rnic);
}

bool is_running(const api::UnitDetails& now) {
  return now.power != api::Power::off && is_up(now.unit.gateway) && is_up(now.unit.rnic);
}

void switch_unit(Console& console, Client& client, const api::Unit& unit, PowerVerb verb,
                 bool hard) {
  const std::string number = shown(unit.unit);
  const auto say = [&](const char* state) { console.progress("unit " + number + ": " + state); };
  const auto look = [&] {
    api::UnitDetails now = client.call(api::GetUnit{number});
    // Consent was given for a machine, and its number may have gone to another since.
    if (mac_of(now.unit.bmc) != mac_of(unit.bmc))
      throw Error("it is another machine now than when you asked", "see `gcctl status`");
    return now;
  };
  if (verb != PowerVerb::on) {
    if (!is_off(look())) client.call(api::SetPower{.target = number, .on = false, .hard = hard});
    if (!poll_until(shutdown_limit, [&] { return is_off(look()); }))
      throw Error("it is still on after three minutes",
                  hard ? "check its BMC" : "try again with --hard");
    say("off");
  }
  if (verb == PowerVerb::off) return;
  if (!is_running(look())) {
    client.call(api::SetPower{.target = number, .on = true});
    say("booting");
    if (!poll_until(boot_limit, [&] { return is_running(look()); }))
      throw Error("after ten minutes: " + lacking(look().unit), "see `gcctl status`");
  }
  say("on");
}

}  // namespace

void confirm_power(Console& console, PowerVerb verb, const std::vector<api::Unit>& units) {
  if (verb == PowerVerb::on) return;
  const Words numbers = transformed(units, [](const api::Unit& unit) { return shown(unit.unit); });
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
      switch_unit(console, *client_for(socket), units[i], verb, hard);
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
  return find_by(results, &PowerResult::power, std::nullopt) != nullptr ? 1 : 0;
}

}  // namespace gcipu
