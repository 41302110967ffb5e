#include "ctl/ops/power.hpp"

#include <boost/scope_exit.hpp>
#include <thread>

#include "common/base/containers.hpp"
#include "common/settings/settings.hpp"
#include "ctl/base/system/interrupt.hpp"
#include "ctl/base/system/parallel.hpp"
#include "ctl/base/views/views.hpp"

namespace gcipu {
namespace {

constexpr std::chrono::minutes shutdown_limit{3};
constexpr std::chrono::minutes boot_limit{10};

bool is_off(const api::UnitDetails& now) {
  return now.power == api::Power::off && is_up(now.unit.bmc) && !is_up(now.unit.gateway) &&
         !is_up(now.unit.rnic);
}

bool is_running(const api::UnitDetails& now) {
  return now.power != api::Power::off && is_up(now.unit.gateway) &&
         is_up_or_out_of_reach(now.unit.rnic);
}

/// Spaces out the powering on of each rack's machines, whose inrush together could trip a breaker.
class Stagger {
 public:
  explicit Stagger(double seconds)
      : gap_(std::chrono::duration_cast<Duration>(std::chrono::duration<double>(seconds))) {}

  /// The gap runs from the BMC's answer, so a slow login cannot bring two machines together.
  void take_turn(int unit, const std::function<void()>& power_on) {
    if (gap_ == Duration()) return power_on();
    Rack& rack = racks_.at(static_cast<size_t>(rack_of(unit)));
    const std::lock_guard lock(rack.mutex);
    std::this_thread::sleep_until(rack.next_turn);
    // A request that is not confirmed may have been carried out all the same.
    BOOST_SCOPE_EXIT_ALL(&) { rack.next_turn = Clock::now() + gap_; };
    power_on();
  }

 private:
  struct Rack {
    std::mutex mutex;
    Time next_turn;
  };

  Duration gap_;
  std::array<Rack, rack_of(max_units) + 1> racks_;
};

void switch_unit(Console& console, Client& client, const api::Unit& unit, PowerVerb verb, bool hard,
                 Stagger& stagger, std::chrono::milliseconds pause) {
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
    if (!poll_until(
            shutdown_limit, [&] { return is_off(look()); }, pause))
      throw Error("it is still on after three minutes",
                  hard ? "check its BMC" : "try again with --hard");
    say("off");
  }
  if (verb == PowerVerb::off) return;
  if (!is_running(look())) {
    stagger.take_turn(unit.unit, [&] {
      look();
      client.call(api::SetPower{.target = number, .on = true});
    });
    say("booting");
    if (!poll_until(
            boot_limit, [&] { return is_running(look()); }, pause))
      throw Error("after ten minutes: " + lacking(look().unit), "see `gcctl status`");
  }
  say("on");
}

}  // namespace

std::string describe_power(PowerVerb verb, const std::vector<api::Unit>& units) {
  return fmt::format("power {} {}", verb == PowerVerb::off ? "off" : "cycle",
                     name_units(transformed(units, &api::Unit::unit)));
}

void confirm_power(Console& console, PowerVerb verb, const std::vector<api::Unit>& units) {
  if (verb == PowerVerb::on) return;
  const Words numbers = transformed(units, [](const api::Unit& unit) { return shown(unit.unit); });
  constexpr size_t most_listed = 4;
  const std::string list =
      units.size() > most_listed ? as_ranges(transformed(units, &api::Unit::unit)) : join(numbers);
  const auto question =
      fmt::format("Stop any job on unit{} {}, and power {}?", units.size() > 1 ? "s" : "", list,
                  verb == PowerVerb::off ? "off" : "cycle");
  console.require_consent(/*given_by_flag=*/false, question,
                          would_stop_jobs("if you mean it, give --yes"));
}

Option stagger_option(PowerOptions& options) {
  return {"--stagger S",
          [&](const std::string& value) { options.stagger = std::stod(value); },
          "Seconds between a rack's power-ons (2 if switched)",
          {.check = some_seconds}};
}

std::vector<PowerResult> change_power(Console& console, const std::string& socket, PowerVerb verb,
                                      const PowerOptions& options,
                                      const std::vector<api::Unit>& units) {
  outlive_terminal();
  const bool is_large = is_switched(client_for(socket)->call(api::GetStatus{}));
  constexpr double longest_stagger = 3600;
  Stagger stagger(std::min(options.stagger.value_or(is_large ? 2 : 0), longest_stagger));
  // However many units wait, the daemon is asked about some 200 times a second at most.
  const std::chrono::milliseconds pause(std::max<size_t>(100, 5 * units.size()));
  std::vector<PowerResult> results(units.size());
  const auto switch_one = [&](size_t i) {
    results[i].unit = units[i].unit;
    try {
      switch_unit(console, *client_for(socket), units[i], verb, options.hard, stagger, pause);
      results[i].power = verb == PowerVerb::off ? api::Power::off : api::Power::on;
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::not_permitted || error.kind() == ErrorKind::unreachable) throw;
      console.report(fmt::format("unit {}", units[i].unit), error);
      results[i].error = error;
    }
  };
  // A thread mostly waits for its machine to boot, and the client bounds the calls to the daemon.
  in_parallel(units.size(), switch_one, max_units);
  const auto failed = filtered(results, [](const PowerResult& result) { return !result.power; });
  if (is_large) console.say(summary_of("Done", units, transformed(failed, &PowerResult::unit)));
  return results;
}

int power_exit_status(const std::vector<PowerResult>& results) {
  return find_by(results, &PowerResult::power, std::nullopt) != nullptr ? 1 : 0;
}

}  // namespace gcipu
