#include "ctl/ops/notify/notifiers.hpp"

#include <fmt/chrono.h>
#include <sys/stat.h>
#include <unistd.h>

#include <future>

#include "common/base/clock.hpp"
#include "common/files/files.hpp"
#include "common/files/peek.hpp"
#include "ctl/base/client/history.hpp"
#include "ctl/base/system/interrupt.hpp"
#include "ctl/base/system/process.hpp"
#include "ctl/base/system/timekeeper.hpp"
#include "ctl/ops/notify/digest.hpp"

namespace gcipu {
namespace {

using namespace std::chrono_literals;

constexpr auto notifier_limit = 60s;
constexpr auto retry_interval = 2min;
/// A fault's warnings come over some seconds, and are gathered into one message.
constexpr auto quiet_time = 7s;
constexpr auto longest_gathering = 18s;
constexpr auto daemon_patience = 25s;
constexpr size_t most_waiting = 2000;

/// What the service keeps, so that nothing is lost while it is stopped.
struct NotifyState {
  int version = 1;
  /// The last event of the history that has been read.
  std::optional<int64_t> after;
  Digest digest;
  /// What each notifier has yet to take.
  std::map<std::string, std::vector<Notice>> waiting;
  bool is_daemon_away = false;
};
BOOST_DESCRIBE_STRUCT(NotifyState, (), (version, after, digest, waiting, is_daemon_away))

/// As with run-parts, an editor's or a package manager's copy is not one.
Words find_notifiers(const std::string& folder) {
  return filtered(names_in(folder), [&](const std::string& name) {
    struct stat info {};
    return !name.starts_with('.') && !name.ends_with('~') && !name.ends_with(".bak") &&
           name.find(".dpkg-") == std::string::npos && name.find(".rpm") == std::string::npos &&
           stat(fmt::format("{}/{}", folder, name).c_str(), &info) == 0 && S_ISREG(info.st_mode) &&
           (info.st_mode & 0111) != 0;
  });
}

std::string message_of(Client& daemon, const std::vector<Notice>& notices, bool is_test = false) {
  const auto status = status_from(daemon);
  Json message{
      {"host", short_host_name()}, {"time", timestamp()},
      {"test", is_test},           {"began", Json::array()},
      {"ended", Json::array()},    {"capacity", status ? encode(status->capacity) : Json()}};
  const Notice* worst = nullptr;
  std::optional<api::Severity> worst_severity;
  std::string text;
  for (const Notice& notice : notices) {
    const auto is_it = [&](const api::Warning& one) {
      return one.code == notice.code && one.unit == notice.unit;
    };
    const api::Warning* standing =
        status && !notice.has_ended ? find_where(status->warnings, is_it) : nullptr;
    const auto severity = standing != nullptr ? std::optional(standing->severity) : std::nullopt;
    if (worst == nullptr || severity > worst_severity)
      std::tie(worst, worst_severity) = std::pair{&notice, severity};
    message[notice.has_ended ? "ended" : "began"].push_back({{"time", notice.time},
                                                             {"code", notice.code},
                                                             {"unit", encode(notice.unit)},
                                                             {"severity", encode(severity)},
                                                             {"message", notice.message},
                                                             {"fix", notice.fix},
                                                             {"flapping", notice.is_flapping}});
    text +=
        fmt::format("{:%F %T} {}: {}\n", fmt::localtime(parse_timestamp(notice.time).value_or(0)),
                    notice.has_ended     ? "Ended"
                    : notice.is_flapping ? "Keeps coming back"
                                         : "Began",
                    notice.message);
    if (!notice.fix.empty()) text += "  Fix: " + notice.fix + "\n";
  }
  if (status)
    text += fmt::format("{} of {} IPUs are usable now.\n", status->capacity.usable,
                        status->capacity.total);
  message["subject"] = fmt::format(
      "{}: {}{}{}", short_host_name(), worst->has_ended ? "ended: " : "", legible(worst->message),
      notices.size() > 1 ? fmt::format(", and {} more", notices.size() - 1) : "");
  message["text"] = text;
  return to_text(message) + "\n";
}

/// Returns how it failed, or nothing. What it prints may hold a secret, so only the journal gets
/// that.
std::string run_notifier(const std::string& path, const std::string& message, Console& console) {
  const Finished finished =
      run({.words = {path}, .input = message, .limit = notifier_limit, .interruptible = true});
  if (finished.succeeded()) return {};
  if (!finished.err.empty()) console.show_errors(legible(trim(finished.err), 1000));
  return finished.timed_out ? "did not end within a minute"
                            : fmt::format("ended with status {}", finished.status);
}

class NotifyService {
 public:
  NotifyService(Client& daemon, const NotifyOptions& options, Console& console)
      : daemon_(daemon), options_(options), console_(console) {
    decode(parse_json(peek(state_path_)).value_or(Json()), state_);
  }

  void step() {
    const Words notifiers = find_notifiers(options_.folder);
    std::erase_if(state_.waiting,
                  [&](const auto& entry) { return !contains(notifiers, entry.first); });
    std::erase_if(failures_, [&](const auto& entry) { return !contains(notifiers, entry.first); });
    if (const std::vector<Notice> notices = gather(); !notices.empty()) {
      last_news_ = Clock::now();
      gathering_since_ = std::min(gathering_since_, last_news_);
      for (auto& [name, waiting] : state_.waiting) append(waiting, notices);
    }
    for (const std::string& name : notifiers) {
      if (!state_.waiting.contains(name)) state_.waiting[name] = standing_warnings();
    }
    const bool is_gathering = Clock::now() < last_news_ + quiet_time &&
                              Clock::now() - gathering_since_ < longest_gathering;
    if (!is_gathering) gathering_since_ = Time::max();
    for (const std::string& name : notifiers) deliver(name, !is_gathering);
    write_if_changed(state_path_, to_text(encode(state_)));
    write_if_changed(
        fmt::format("{}/{}", options_.state_dir, notifier_failures_name),
        join(transformed(failures_, [](auto& one) { return one.first + " " + one.second; }), "; "));
  }

 private:
  struct Delivery {
    std::future<std::string> failure;
    size_t count = 0;
    Time next_try = long_ago;
  };

  std::vector<api::PastEvent> read_events() {
    std::vector<api::PastEvent> events;
    api::GetHistory request =
        state_.after ? api::GetHistory{.after = state_.after} : end_of_history;
    api::GetHistory::Reply reply;
    do {
      reply = daemon_.call(request);
      append(events, reply.events);
    } while ((request.after = reply.next));
    // A restore or a new install has brought another history.
    if (reply.latest < state_.after.value_or(0)) state_ = {};
    state_.after = reply.latest;
    return events;
  }

  /// A new notifier is told what is wrong now, and not all that has ever been.
  std::vector<Notice> standing_warnings() {
    return transformed(status_from(daemon_).value_or(api::Status()).warnings, [&](auto& one) {
      state_.digest.standing[one.message] = one.code;
      return Notice{timestamp(), false, one.code, one.unit, one.message, one.fix};
    });
  }

  std::vector<Notice> gather() {
    Notice away{timestamp(),
                false,
                "daemon-down",
                {},
                "gc-ipu-networkd does not answer, so nothing watches the pod",
                "see `systemctl status gc-ipu-network`"};
    try {
      const std::vector<api::PastEvent> events = read_events();
      std::vector<Notice> notices = state_.digest.take(events, std::time(nullptr));
      answered_at_ = Clock::now();
      if (std::exchange(state_.is_daemon_away, false))
        notices.insert(notices.begin(), {away.time, true, away.code, {}, away.message});
      return notices;
    } catch (const Error&) {
      check_interrupt();
      if (Clock::now() - answered_at_ < daemon_patience ||
          std::exchange(state_.is_daemon_away, true))
        return {};
      return {away};
    }
  }

  void deliver(const std::string& name, bool may_start) {
    Delivery& delivery = deliveries_[name];
    std::vector<Notice>& waiting = state_.waiting[name];
    if (delivery.failure.valid()) {
      if (delivery.failure.wait_for(0s) != std::future_status::ready) return;
      const std::string failure = delivery.failure.get();
      failures_.erase(name);
      if (failure.empty()) {
        waiting.erase(waiting.begin(), waiting.begin() + static_cast<ptrdiff_t>(std::min(
                                                             delivery.count, waiting.size())));
      } else {
        console_.show_errors(fmt::format("{} {}", printable(name), failures_[name] = failure));
        delivery.next_try = Clock::now() + retry_interval;
      }
    }
    if (waiting.size() > most_waiting) waiting.erase(waiting.begin(), waiting.end() - most_waiting);
    if (!may_start || waiting.empty() || Clock::now() < delivery.next_try) return;
    delivery.count = waiting.size();
    delivery.failure = std::async(std::launch::async, run_notifier, options_.folder + "/" + name,
                                  message_of(daemon_, waiting), std::ref(console_));
  }

  void write_if_changed(const std::string& path, const std::string& text) {
    if (written_.contains(path) && written_.at(path) == text) return;
    try {
      write_file_durably(path, text, 0644);
    } catch (const Error& error) {
      // A full disk is among the things that the admin must still hear of.
      console_.report("a restart would repeat some messages", error);
    }
    written_[path] = text;
  }

  Client& daemon_;
  const NotifyOptions& options_;
  Console& console_;
  const std::string state_path_ = options_.state_dir + "/state.json";
  NotifyState state_;
  std::map<std::string, Delivery> deliveries_;
  std::map<std::string, std::string> failures_;
  std::map<std::string, std::string> written_;
  Time answered_at_ = Clock::now();
  Time last_news_ = long_ago;
  Time gathering_since_ = Time::max();
};

}  // namespace

void run_notifiers(Client& daemon, const NotifyOptions& options, Console& console) {
  if (access(options.state_dir.c_str(), W_OK) != 0)
    throw Error(ErrorKind::not_permitted, "cannot write in " + options.state_dir,
                "this is for gc-ipu-network-notify.service; to try the notifiers, give --test");
  for (NotifyService service(daemon, options, console);; real_time().pause(1s)) {
    check_interrupt();
    service.step();
  }
}

bool test_notifiers(Client& daemon, const NotifyOptions& options, Console& console) {
  const Words notifiers = find_notifiers(options.folder);
  if (notifiers.empty())
    throw Error(ErrorKind::not_found, "there is no executable in " + options.folder,
                "copy one there from /usr/share/gc-ipu-network/notify");
  const std::string message = message_of(
      daemon, {{timestamp(), false, "test", {}, "this is a test of the pod's notifiers"}}, true);
  bool has_failed = false;
  for (const std::string& name : notifiers) {
    const std::string failure = run_notifier(options.folder + "/" + name, message, console);
    console.say(
        fmt::format("{} {}.", printable(name), failure.empty() ? "took the message" : failure));
    has_failed |= !failure.empty();
  }
  return !has_failed;
}

}  // namespace gcipu
