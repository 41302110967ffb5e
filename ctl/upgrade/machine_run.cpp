#include "ctl/upgrade/machine_run.hpp"

#include "common/containers.hpp"
#include "common/text.hpp"
#include "ctl/release/running.hpp"
#include "ctl/release/tool.hpp"
#include "ctl/system/interrupt.hpp"
#include "ctl/views/views.hpp"

namespace gcipu {
namespace {

using namespace std::chrono_literals;

/// The machine answers, and shows that the write did not take. Any other Error leaves that open.
class WriteFailed : public Error {
 public:
  using Error::Error;
};

std::string read_boot_id(Remote gateway) {
  return printable(trim(gateway.ask("boot_id").finished.out));
}

class MachineRun {
 public:
  MachineRun(const UpgradePlan& plan, const MachinePlan& machine, const Rack& rack,
             Console& console, MachineReport& report)
      : plan_(plan),
        machine_(machine),
        rack_(rack),
        daemon_(rack.daemon()),
        console_(console),
        report_(report),
        writer_(machine.writer) {}

  void run() {
    try {
      if (!writer_) start();
      report_.log = writer_->log_path();
      report_.outcome = Outcome::writing;
      report_.running.reset();
      wait_for_writer();
      conclude();
    } catch (const Error& error) {
      check_interrupt();
      if (report_.outcome != Outcome::writing) report_.outcome = Outcome::failed;
      report_.error = error;
      console_.report(fmt::format("unit {}", machine_.number), error);
    }
  }

 private:
  void say(const std::string& text) {
    console_.progress(fmt::format("unit {}: {}", machine_.number, text));
  }

  /// The daemon may restart in the course of an upgrade.
  Client& daemon() {
    poll_until(1min, [&] { return status_from(*daemon_).has_value(); });
    return *daemon_;
  }

  api::Unit unit_in(const Rack& rack) const {
    const api::Unit* unit = find_where(
        rack.status().units, [&](const api::Unit& u) { return u.unit == machine_.number; });
    if (unit == nullptr) throw Error("it has left the pod", "see `gcctl status`");
    return *unit;
  }

  void start() {
    // Hours may have passed since the plan was made, at a question or on other machines.
    daemon();
    const Rack now = rack_.refreshed();
    const api::Unit unit = unit_in(now);
    const Remote gateway = now.part_of(unit, api::Role::gateway);
    if (mac_of(unit.gateway) != mac_of(machine_.unit.gateway))
      throw Error("it is another machine than when the plan was made, so it was not written",
                  "run this again");
    if (machine_.running && read_running_release(now, unit, plan_.release) != machine_.running)
      throw Error("its version has changed since the plan was made, so it was not written",
                  "run this again");
    now.part_of(unit, api::Role::bmc).refresh_key();
    Words arguments{"upgrade"};
    append(arguments, plan_.options.tool_flags);
    append(arguments, machine_flag(now, unit));
    writer_ = Writer::prepare(plan_.release, machine_.number,
                              {plan_.options.is_partial, machine_.needs_full_write,
                               is_up(unit.rnic), gateway.answers ? read_boot_id(gateway) : ""});
    // Noted first, so that no writer can ever run that the daemon does not know of.
    daemon().call(api::BeginWrite{machine_.number, writer_->log_path()});
    writer_->start(plan_.release, arguments);
    say("writing " + plan_.release.version.str());
    console_.show("       " + printable(writer_->log_path(), 400), Tone::faint);
  }

  void wait_for_writer() {
    Time told = Clock::now();
    const bool ended = poll_until(std::chrono::seconds(plan_.options.write_timeout), [&] {
      if (Clock::now() - told > 1min) {
        told = Clock::now();
        say("still writing: " + writer_->last_line());
      }
      return !writer_->is_running();
    });
    if (ended) return;
    throw Error(
        fmt::format(
            "its writer, process {}, is past its {} s and is left running. It last said: {}",
            writer_->process_id(), plan_.options.write_timeout, writer_->last_line()),
        "do not cut the power; read its log, and run `rack_tool upgrade` to go on waiting");
  }

  void conclude() {
    const WriteTerms terms = writer_->terms();
    try {
      require_success(terms);
      wait_for_return(terms);
    } catch (const WriteFailed&) {
      end_write(Outcome::failed, false);
      throw;
    }
    end_write(terms.is_partial ? Outcome::written : Outcome::verified,
              !(terms.is_partial && terms.needs_full_write));
    say("is back, and runs " + (running_ ? running_->str() : "an unknown version"));
  }

  void end_write(Outcome outcome, bool verified) {
    daemon().call(api::EndWrite{machine_.number, verified});
    report_.outcome = outcome;
    report_.running = running_;
  }

  void require_success(const WriteTerms& terms) {
    const auto status = writer_->exit_status();
    if (status == 0) return;
    look(terms);
    throw WriteFailed(
        fmt::format(
            "the release's tool {}. It last said: {}",
            status ? fmt::format("ended with status {}", *status) : "has gone without a result",
            writer_->last_line()),
        "do not force its standby image to boot; mend what the log names, and run this again");
  }

  /// The tool may end before the machine has even gone down, so its old version proves nothing yet.
  void wait_for_return(const WriteTerms& terms) {
    say("written; waiting for it to come back");
    std::exception_ptr lack;
    poll_until(
        std::chrono::seconds(plan_.options.boot_timeout), [&] { return !(lack = look(terms)); },
        2s);
    if (lack) std::rethrow_exception(lack);
  }

  /// What keeps it from counting as back, if anything.
  std::exception_ptr look(const WriteTerms& terms) {
    try {
      running_.reset();
      require_back(terms);
      return nullptr;
    } catch (const PasswordRefused&) {
      if (writer_->exit_status() == 0) throw;
      return std::current_exception();
    } catch (const Error&) {
      check_interrupt();
      return std::current_exception();
    }
  }

  void require_back(const WriteTerms& terms) {
    const Rack now = rack_.refreshed();
    const api::Unit unit = unit_in(now);
    if (!is_up(unit.bmc) || !is_up(unit.gateway) || (terms.had_rnic && !is_up(unit.rnic)))
      throw Error("it has not come back: " + lacking(unit),
                  "it may still be applying its firmware, so do not cut the power yet");
    const Remote gateway = now.part_of(unit, api::Role::gateway);
    const bool has_restarted = terms.boot_id.empty() || read_boot_id(gateway) != terms.boot_id;
    running_ = read_running_release(now, unit, plan_.release);
    now.part_of(unit, api::Role::bmc).refresh_key();
    if (terms.is_partial || (running_ == plan_.release.version && has_restarted)) return;
    const std::string sign = running_ == plan_.release.version ? "has not restarted"
                             : running_                        ? "runs " + running_->str()
                                                               : "does not say what it runs";
    throw WriteFailed("the release's tool claimed success, but the machine " + sign,
                      "read the log, and run this again");
  }

  const UpgradePlan& plan_;
  const MachinePlan& machine_;
  const Rack& rack_;
  std::unique_ptr<Client> daemon_;
  Console& console_;
  MachineReport& report_;
  std::optional<Writer> writer_;
  std::optional<Version> running_;
};

}  // namespace

void upgrade_machine(const UpgradePlan& plan, const MachinePlan& machine, const Rack& rack,
                     Console& console, MachineReport& report) {
  MachineRun(plan, machine, rack, console, report).run();
}

}  // namespace gcipu
