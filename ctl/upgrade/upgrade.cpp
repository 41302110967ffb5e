#include "ctl/upgrade/upgrade.hpp"

#include <algorithm>

#include "common/containers.hpp"
#include "common/files.hpp"
#include "common/text.hpp"
#include "ctl/release/tool.hpp"
#include "ctl/system/interrupt.hpp"
#include "ctl/system/parallel.hpp"
#include "ctl/system/peek.hpp"
#include "ctl/terminal/table.hpp"
#include "ctl/views/progress.hpp"
#include "ctl/views/views.hpp"

namespace gcipu {
namespace {

using namespace std::chrono_literals;
using Seconds = std::chrono::seconds;

/// The daemon may restart in the course of an upgrade.
void tell(Client& daemon, const char* method, const Json& parameters) {
  poll_until(1min, [&] { return status_from(daemon).has_value(); });
  daemon.call(method, parameters);
}

/// The writing and verifying of one machine.
class MachineRun {
 public:
  MachineRun(const UpgradePlan& plan, const MachinePlan& machine, const Rack& rack,
             Console& console, Json& result)
      : plan_(plan),
        machine_(machine),
        rack_(rack),
        daemon_(rack.daemon()),
        console_(console),
        result_(result),
        writer_(machine.writer) {}

  void run() {
    try {
      if (machine_.is_written()) start();
      result_["log"] = writer_.log_path();
      result_["outcome"] = "writing";
      result_["running"] = nullptr;
      wait_for_writer();
      conclude();
    } catch (const Error& error) {
      check_interrupt();
      if (result_["outcome"] != "writing") result_["outcome"] = "failed";
      result_["error"] = error_json(error);
      console_.report(fmt::format("unit {}", machine_.number), error);
    }
  }

 private:
  void say(const std::string& text) {
    console_.progress(fmt::format("unit {}: {}", machine_.number, text));
  }

  Json unit_in(const Rack& rack) const {
    const Json* unit = find_where(member(rack.status(), "units"), [&](const Json& u) {
      return member(u, "unit") == machine_.number;
    });
    if (unit == nullptr) throw Error("it has left the pod", "see `gcctl status`");
    return *unit;
  }

  void start() {
    // An hour may have passed since the plan was made.
    poll_until(1min, [&] { return status_from(*daemon_).has_value(); });
    const Rack now = rack_.refreshed();
    now.part_of(unit_in(now), "bmc").refresh_key();
    Words arguments{"upgrade"};
    append(arguments, plan_.options.tool_flags);
    append(arguments, machine_flag(now, unit_in(now)));
    writer_ = Writer::prepare(plan_.release, machine_.number);
    // Noted first, so that no writer can ever run that the daemon does not know of.
    tell(*daemon_, "BeginWrite", {{"unit", machine_.number}, {"log", writer_.log_path()}});
    writer_.start(plan_.release, arguments);
    say("writing " + plan_.release.version.str());
    console_.show("       " + printable(writer_.log_path(), 400), Tone::faint);
  }

  void wait_for_writer() {
    Time told = Clock::now();
    const bool ended = poll_until(Seconds(plan_.options.write_timeout), [&] {
      if (Clock::now() - told > 1min) {
        told = Clock::now();
        say("still writing: " + writer_.last_words());
      }
      return !writer_.is_running();
    });
    if (ended) return;
    throw Error(
        fmt::format(
            "its writer, process {}, is past its {} s and is left running. It last said: {}",
            writer_.process_id().value_or(0), plan_.options.write_timeout, writer_.last_words()),
        "do not cut the power; read its log, and run `rack_tool upgrade` to go on waiting");
  }

  void conclude() {
    std::optional<Error> failure =
        writer_.exit_status() == 0 ? wait_for_return() : writer_failure();
    result_["outcome"] = failure ? "failed"
                         : running_ == plan_.release.version && !plan_.options.is_partial
                             ? "verified"
                             : "written";
    if (running_) result_["running"] = running_->str();
    tell(*daemon_, "EndWrite", {{"unit", machine_.number}, {"verified", !failure}});
    if (failure) throw Error(*failure);
    say("is back, and runs " + running_->str());
  }

  Error writer_failure() {
    look();
    const auto status = writer_.exit_status();
    return Error(
        fmt::format(
            "the release's tool {}. It last said: {}",
            status ? fmt::format("ended with status {}", *status) : "has gone without a result",
            writer_.last_words()),
        "do not force its standby image to boot; mend what the log names, and run this again");
  }

  std::optional<Error> wait_for_return() {
    say("written; waiting for it to come back");
    std::optional<Error> lack;
    poll_until(
        Seconds(plan_.options.boot_timeout), [&] { return !(lack = look()) || is_refused_; }, 2s);
    return lack;
  }

  /// What keeps it from counting as back, if anything.
  std::optional<Error> look() {
    try {
      running_.reset();
      require_back();
      return std::nullopt;
    } catch (const Error& error) {
      check_interrupt();
      is_refused_ = dynamic_cast<const PasswordRefused*>(&error) != nullptr;
      return error;
    }
  }

  void require_back() {
    const Rack now = rack_.refreshed();
    const Json unit = unit_in(now);
    const bool had_rnic = machine_.action == Action::follow || is_up(member(machine_.unit, "rnic"));
    if (!is_up(member(unit, "bmc")) || !is_up(member(unit, "gateway")) ||
        (had_rnic && !is_up(member(unit, "rnic"))))
      throw Error("it has not come back: " + lacking(unit),
                  "see `gcctl status`, and run this again");
    running_ = read_running_release(now.part_of(unit, "gateway"));
    now.part_of(unit, "bmc").refresh_key();
    if (running_ == plan_.release.version || (plan_.options.is_partial && running_)) return;
    throw Error(fmt::format("the release's tool claimed success, but the machine {}",
                            running_ ? "runs " + running_->str() : "does not say what it runs"),
                "read the log, and run this again");
  }

  const UpgradePlan& plan_;
  const MachinePlan& machine_;
  const Rack& rack_;
  std::unique_ptr<Client> daemon_;
  Console& console_;
  Json& result_;
  Writer writer_;
  std::optional<Version> running_;
  bool is_refused_ = false;
};

/// Indexes into the plan. Each batch starts once the one before it is verified.
std::vector<std::vector<size_t>> batches_of(const UpgradePlan& plan) {
  std::vector<size_t> followed;
  std::vector<size_t> waiting;
  for (size_t i = 0; i < plan.machines.size(); ++i) {
    if (plan.machines[i].action == Action::follow) followed.push_back(i);
    if (plan.machines[i].is_written()) waiting.push_back(i);
  }
  // The master holds V-IPU's records, so it is not the one to try a release on.
  std::ranges::stable_partition(
      waiting, [&](size_t i) { return member(plan.machines[i].unit, "master") != true; });
  std::vector<std::vector<size_t>> batches;
  if (!followed.empty()) batches.push_back(followed);
  const std::string& order = plan.options.order;
  for (auto next = waiting.begin(); next != waiting.end(); next += std::ssize(batches.back())) {
    const bool alone = order == "serial" || (order == "one-first" && batches.empty());
    batches.emplace_back(next, alone ? next + 1 : waiting.end());
  }
  return batches;
}

void show_outcomes(const Json& units, Console& console) {
  Table table({"UNIT", "RUNS", "OUTCOME"});
  for (auto unit = units.rbegin(); unit != units.rend(); ++unit) {
    const std::string outcome = shown(*unit, "outcome");
    const Tone tone = outcome == "verified" ? Tone::good
                      : outcome == "failed" ? Tone::bad
                                            : Tone::plain;
    table.add({{shown(*unit, "unit")},
               {member(*unit, "running").is_null() ? "unknown" : shown(*unit, "running")},
               {outcome, tone}});
  }
  console.show("\n" + table.str());
}

/// Marks as failed each write whose writer has gone unheeded. Returns a unit whose writer runs.
std::optional<int> settle_writes(Client& daemon, const std::function<bool(int)>& is_spared) {
  std::optional<int> busy;
  const Json status = daemon.call("GetStatus");
  for (const Json& write : member(status, "writes")) {
    const int unit = member(write, "unit");
    if (member(write, "state") != "writing" || is_spared(unit)) continue;
    if (Writer(string_member(write, "log")).is_running()) {
      busy = unit;
    } else {
      daemon.call("EndWrite", {{"unit", unit}, {"verified", false}});
    }
  }
  return busy;
}

}  // namespace

Fd claim_upgrade(const std::string& release_folder) {
  Fd lock = try_lock_folder(release_folder);
  if (!lock)
    throw Error("another upgrade is running", "wait for it; `gcctl watch` shows how it goes");
  return lock;
}

void carry_out(const UpgradePlan& plan, const Rack& rack, Console& console, Json& result) {
  outlive_terminal();
  const auto daemon = rack.daemon();
  Json& units = result["units"];
  for (size_t i = 0; i < units.size(); ++i)
    units[i]["outcome"] = plan.machines[i].is_written() ? "not-started" : "skipped";
  put_in_use(plan.release, *daemon);
  daemon->call("BeginMaintenance", {{"task", "upgrade to " + plan.release.version.str()}});
  settle_writes(*daemon, [&](int unit) {
    return std::ranges::any_of(plan.machines, [&](const MachinePlan& m) {
      return m.number == unit && m.action == Action::follow;
    });
  });

  const auto any_is = [&](const char* outcome) {
    return std::any_of(units.begin(), units.end(),
                       [&](const Json& u) { return member(u, "outcome") == outcome; });
  };
  try {
    for (const auto& batch : batches_of(plan)) {
      if (any_is("failed") || any_is("writing")) break;
      in_parallel(batch.size(), [&](size_t i) {
        MachineRun(plan, plan.machines[batch[i]], rack, console, units.at(batch[i])).run();
      });
    }
  } catch (const Interrupted&) {
    console.say("No further machine is started. A write that has begun goes on.", Tone::caution);
  }
  show_outcomes(units, console);
  if (any_is("writing"))
    throw Error("a write is not finished, so the pod stays locked",
                "run the same command again to go on");
  settle_writes(*daemon, [](int) { return false; });
  daemon->call("EndMaintenance");
  check_interrupt();
  if (any_is("failed")) throw Error("the upgrade failed", "mend the above, and run this again");
  if (any_is("written"))
    console.say("No version shows those images, so it was only checked that the machines answer.",
                Tone::caution);
}

void give_up_upgrade(Client& client) {
  const std::string folder = string_member(member(client.call("GetStatus"), "release"), "folder");
  const Fd claim = exists(folder) ? claim_upgrade(folder) : Fd();
  if (const auto busy = settle_writes(client, [](int) { return false; })) {
    throw Error(fmt::format("unit {}'s writer is still running", *busy),
                "run `rack_tool upgrade`, which waits for it");
  }
  client.call("EndMaintenance");
}

}  // namespace gcipu
