#include "ctl/ops/power.hpp"

#include <boost/scope_exit.hpp>

#include "common/base/containers.hpp"
#include "common/settings/settings.hpp"
#include "ctl/base/system/interrupt.hpp"
#include "ctl/base/system/timekeeper.hpp"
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
  Stagger(Timekeeper& clock, double seconds)
      : clock_(clock),
        gap_(std::chrono::duration_cast<Duration>(std::chrono::duration<double>(seconds))) {}

  /// The gap runs from the BMC's answer, so a slow login cannot bring two machines together.
  void take_turn(int unit, const std::function<void()>& power_on) {
    if (gap_ == Duration()) return power_on();
    Rack& rack = racks_.at(static_cast<size_t>(rack_of(unit)));
    const std::lock_guard lock(rack.mutex);
    clock_.pause(rack.next_turn - clock_.now());
    // A request that is not confirmed may have been carried out all the same.
    BOOST_SCOPE_EXIT_ALL(&) { rack.next_turn = clock_.now() + gap_; };
    power_on();
  }

 private:
  struct Rack {
    std::mutex mutex;
    Time next_turn;
  };

  Timekeeper& clock_;
  Duration gap_;
  std::array<Rack, rack_of(max_units) + 1> racks_;
};

void switch_unit(JobGuard& guard, const api::Unit& unit, PowerVerb verb, bool hard,
                 Stagger& stagger, std::chrono::milliseconds pause) {
  Client& client = *guard.site.daemon;
  Timekeeper& clock = *guard.site.clock;
  const std::string number = shown(unit.unit);
  const auto say = [&](const char* state) {
    guard.console.progress("unit " + number + ": " + state);
  };
  const auto look = [&] {
    api::UnitDetails now = client.call(api::GetUnit{number});
    // Consent was given for a machine, and its number may have gone to another since.
    if (mac_of(now.unit.bmc) != mac_of(unit.bmc))
      throw Error("it is another machine now than when you asked", "see `gcctl status`");
    return now;
  };
  if (verb != PowerVerb::on) {
    if (!is_off(look())) client.call(api::SetPower{.target = number, .on = false, .hard = hard});
    if (!clock.poll_until(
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
    if (!clock.poll_until(
            boot_limit, [&] { return is_running(look()); }, pause))
      throw Error("after ten minutes: " + lacking(look().unit), "see `gcctl status`");
  }
  say("on");
}

}  // namespace

std::vector<PowerResult> change_power(JobGuard& guard, PowerVerb verb, const PowerOptions& options,
                                      const std::vector<api::Unit>& units) {
  Console& console = guard.console;
  const bool is_large = is_switched(guard.site.status());
  if (verb != PowerVerb::on) {
    const std::string task = fmt::format("power {} {}", verb == PowerVerb::off ? "off" : "cycle",
                                         name_units(numbers_of(units)));
    guard.clear({task, numbers_of(units), options.caution});
  }
  if (guard.consent.dry_run) return {};
  outlive_terminal();
  constexpr double longest_stagger = 3600;
  Stagger stagger(*guard.site.clock,
                  std::min(options.stagger.value_or(is_large ? 2 : 0), longest_stagger));
  // However many units wait, the daemon is asked about some 200 times a second at most.
  const std::chrono::milliseconds pause(std::max<size_t>(100, 5 * units.size()));
  std::vector<PowerResult> results(units.size());
  const auto switch_one = [&](size_t i) {
    results[i].unit = units[i].unit;
    try {
      switch_unit(guard, units[i], verb, options.hard, stagger, pause);
      results[i].power = verb == PowerVerb::off ? api::Power::off : api::Power::on;
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::not_permitted || error.kind() == ErrorKind::unreachable) throw;
      console.report(fmt::format("unit {}", units[i].unit), error);
      results[i].error = error;
    }
  };
  // A thread mostly waits for its machine to boot, and the client bounds the calls to the daemon.
  guard.site.clock->in_parallel(units.size(), switch_one, max_units);
  const auto failed = filtered(results, [](const PowerResult& result) { return !result.power; });
  if (is_large) console.say(summary_of("Done", units, transformed(failed, &PowerResult::unit)));
  return results;
}

}  // namespace gcipu
