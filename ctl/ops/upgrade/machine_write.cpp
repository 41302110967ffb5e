#include "common/text/text.hpp"
#include "ctl/base/system/interrupt.hpp"
#include "ctl/base/system/timekeeper.hpp"
#include "ctl/base/views/views.hpp"
#include "ctl/machines/release/tool.hpp"
#include "ctl/ops/upgrade/upgrade.hpp"

namespace gcipu {
namespace {

using namespace std::chrono_literals;

/// There is proof that the write has failed. After any other Error, it may yet succeed.
class WriteFailed : public Error {
 public:
  using Error::Error;
};

std::string read_boot_id(Remote gateway) {
  return printable(trim(gateway.ask("boot_id").finished.out));
}

struct MachineWrite {
  const UpgradePlan& plan;
  MachineUpgrade& machine;
  const Rack& rack;
  Console& console;
  /// The version that the machine has been seen to run since the write.
  std::optional<Version> running;

  void say(const std::string& text) const {
    console.progress(fmt::format("unit {}: {}", machine.unit, text));
  }

  /// Waits for the daemon, which may restart in the course of an upgrade.
  Client& daemon() const {
    poll_until(1min, [&] { return status_from(rack.daemon()).has_value(); });
    return rack.daemon();
  }

  const api::Unit& unit_in(const Rack& now) const {
    if (const auto* unit = find_by(now.status().units, &api::Unit::unit, machine.unit))
      return *unit;
    throw Error("it has left the pod", "see `gcctl status`");
  }

  void start() const {
    // Hours may have passed since the plan was made, at a question or on other machines.
    daemon();
    const Rack now = rack.refreshed();
    const api::Unit& unit = unit_in(now);
    const Remote gateway = now.part_of(unit, api::Role::gateway);
    if (mac_of(unit.gateway) != mac_of(machine.as_planned.gateway))
      throw Error("it is another machine than when the plan was made, so it was not written",
                  "run this again");
    if (machine.running && read_running_release(now, unit, plan.release) != machine.running)
      throw Error("its version has changed since the plan was made, so it was not written",
                  "run this again");
    now.part_of(unit, api::Role::bmc).refresh_key();
    Words arguments{"upgrade"};
    append(arguments, plan.options.tool_flags);
    append(arguments, machine_flag(now, unit));
    const Writer& writer = machine.writer.emplace(
        Writer::prepare(plan.release, machine.unit,
                        {plan.options.is_partial(), machine.needs_full_write, is_up(unit.rnic),
                         gateway.answers ? read_boot_id(gateway) : ""}));
    // The daemon is told first, so that no writer can ever run without its knowledge.
    daemon().call(api::BeginWrite{machine.unit, writer.log_path()});
    writer.start(plan.release, arguments);
    say("writing " + plan.release.version.str());
    console.show("       " + printable(writer.log_path(), 400), Tone::faint);
  }

  void wait_for(const Writer& writer) const {
    Time last_said = Clock::now();
    const bool ended = poll_until(std::chrono::seconds(plan.options.write_timeout), [&] {
      if (Clock::now() - last_said > 1min) {
        last_said = Clock::now();
        say("still writing: " + writer.last_line());
      }
      return !writer.is_running();
    });
    if (ended) return;
    throw Error(
        fmt::format(
            "its writer, process {}, is past its {} s and is left running. It last said: {}",
            writer.process_id(), plan.options.write_timeout, writer.last_line()),
        "do not cut the power; read its log, and run `rack_tool upgrade` to go on waiting");
  }

  void verify(const Writer& writer) try {
    const WriteTerms terms = writer.terms();
    if (const auto status = writer.exit_status(); status != 0) {
      // This look at the machine finds its version for the report.
      why_not_back(terms);
      throw WriteFailed(
          fmt::format(
              "the release's tool {}. It last said: {}",
              status ? fmt::format("ended with status {}", *status) : "has gone without a result",
              writer.last_line()),
          "do not force its standby image to boot; mend what the log names, and run this again");
    }
    // The tool may end before the machine has gone down, so the old version proves nothing yet.
    say("written; waiting for it to come back");
    std::exception_ptr failure;
    const auto is_back = [&] { return !(failure = why_not_back(terms)); };
    if (!poll_until(std::chrono::seconds(plan.options.boot_timeout), is_back, 2s))
      std::rethrow_exception(failure);
    end_write(terms.is_partial ? Outcome::written : Outcome::verified,
              !(terms.is_partial && terms.needs_full_write));
    say("is back, and runs " + (running ? running->str() : "an unknown version"));
  } catch (const WriteFailed&) {
    end_write(Outcome::failed, false);
    throw;
  }

  void end_write(Outcome outcome, bool verified) const {
    daemon().call(api::EndWrite{machine.unit, verified});
    machine.outcome = outcome;
    machine.running = running;
  }

  /// Returns null if the machine is back and runs what was written.
  std::exception_ptr why_not_back(const WriteTerms& terms) try {
    running.reset();
    const Rack now = rack.refreshed();
    const api::Unit& unit = unit_in(now);
    if (!is_up(unit.bmc) || !is_up(unit.gateway) || (terms.had_rnic && !is_up(unit.rnic)))
      throw Error("it has not come back: " + lacking(unit),
                  "it may still be applying its firmware, so do not cut the power yet");
    const Remote gateway = now.part_of(unit, api::Role::gateway);
    const bool has_restarted = terms.boot_id.empty() || read_boot_id(gateway) != terms.boot_id;
    running = read_running_release(now, unit, plan.release);
    now.part_of(unit, api::Role::bmc).refresh_key();
    if (terms.is_partial || (running == plan.release.version && has_restarted)) return nullptr;
    const std::string sign = running == plan.release.version ? "has not restarted"
                             : running                       ? "runs " + running->str()
                                                             : "does not say what it runs";
    throw WriteFailed("the release's tool claimed success, but the machine " + sign,
                      "read the log, and run this again");
  } catch (const PasswordRefused&) {
    // Another try could lock the account.
    if (machine.writer->exit_status() == 0) throw;
    return std::current_exception();
  } catch (const Error&) {
    check_interrupt();
    return std::current_exception();
  }
};

}  // namespace

void upgrade_machine(const UpgradePlan& plan, MachineUpgrade& machine, const Rack& rack,
                     Console& console) try {
  MachineWrite write{plan, machine, rack, console};
  if (!machine.writer) write.start();
  machine.log = machine.writer->log_path();
  machine.outcome = Outcome::writing;
  machine.running.reset();
  write.wait_for(*machine.writer);
  write.verify(*machine.writer);
} catch (const Error& error) {
  check_interrupt();
  if (machine.outcome != Outcome::writing) machine.outcome = Outcome::failed;
  machine.error = error;
  console.report(fmt::format("unit {}", machine.unit), error);
}

}  // namespace gcipu
