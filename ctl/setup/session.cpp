#include "ctl/setup/session.hpp"

#include <fcntl.h>
#include <fmt/chrono.h>
#include <sys/stat.h>

#include <ctime>

#include "common/files.hpp"
#include "common/names.hpp"
#include "ctl/survey/service.hpp"
#include "ctl/system/interrupt.hpp"
#include "ctl/system/peek.hpp"

namespace gcipu {
namespace {

std::tm local_time() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  localtime_r(&now, &parts);
  return parts;
}

}  // namespace

Session::Session(SetupOptions given)
    : options(std::move(given)),
      console(options.as_json ? stderr : stdout, /*may_ask=*/!options.non_interactive),
      result{{"changed", false},
             {"dry_run", options.dry_run},
             {"changes", Json::array()},
             {"disruptions", Json::array()},
             {"log", nullptr}} {}

void Session::begin() {
  if (is_interactive() && !console.can_ask()) {
    throw Error(ErrorKind::invalid_argument, "there is no terminal to ask questions on",
                "run it on a terminal, as with `ssh -t`, or give --non-interactive");
  }
  catch_interrupts();
  if (options.dry_run) return;
  if (geteuid() != 0) {
    throw Error(ErrorKind::not_permitted, "only root may change the host",
                "run it with sudo, or give --dry-run to see what it would do");
  }
  if (!has_systemd()) {
    throw Error("systemd is not running on this host", "without it, run gc-ipu-networkd yourself");
  }
  umask(022);
  receipt_.emplace();
  open_log();
}

void Session::open_log() {
  mkdir(setup_log_folder, 0755);
  log_path_ = fmt::format("{}/direct-attach-{:%Y%m%dT%H%M}.log", setup_log_folder, local_time());
  if (exists(log_path_)) set_aside(log_path_, "earlier");
  log_ = Fd(check_syscall(open(log_path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644),
                          "write " + log_path_));
  result["log"] = log_path_;
  console.record = [this](const std::string& line) { log(line); };
  log(fmt::format("direct-attach-setup {}", product_version()));
}

void Session::finish_log() {
  if (log_path_.empty()) return;
  console.show("The log is " + log_path_);
  if (!release) return;
  try {
    const std::string copy = release->log_folder() + log_path_.substr(log_path_.rfind('/'));
    const std::string text = peek(log_path_) + "\n";
    const FilesAs as_user(release->user());
    if (exists(copy)) set_aside(copy, "earlier");
    write_file_durably(copy, text, 0644);
    result["release_log"] = copy;
    console.show("and " + copy);
  } catch (const Error& error) {
    console.report("the release gets no copy of the log", error);
  }
}

void Session::log(std::string line) {
  for (size_t at = 0; (at = line.find("\x1b[")) != std::string::npos;) {
    line.erase(at, line.find('m', at) - at + 1);
  }
  for (size_t at = 0; (at = line.find("Unit ")) != std::string::npos;) line[at] = 'u';
  log_unit_line(line);
}

void Session::log_unit_line(const std::string& line) {
  if (!log_ || line.empty()) return;
  // Admins' scripts grep for "Unit ", and cut the fields that follow these six.
  const auto text = fmt::format("{:%F %T %z} direct-attach-setup INFO - {}\n", local_time(), line);
  [[maybe_unused]] const ssize_t may_fail = write(log_.get(), text.data(), text.size());
}

void Session::note_made(const Change& change) {
  result["changed"] = true;
  result["changes"].push_back(change.description);
}

void Session::announce(const Changes& changes) {
  if (changes.empty()) return;
  console.say(options.dry_run ? "This would:" : "This will:");
  for (const Change& change : changes) {
    console.say("  - " + change.description);
    if (options.dry_run) note_made(change);
  }
}

void Session::list_disruptions(const Words& disruptions) {
  if (disruptions.empty()) return;
  console.say("That stops any job that is running on the pod:", Tone::caution);
  for (const std::string& disruption : disruptions) {
    console.say("  - " + disruption);
    result["disruptions"].push_back(disruption);
  }
}

void Session::require_consent(const Words& disruptions) {
  list_disruptions(disruptions);
  if (disruptions.empty() || (is_interactive() && options.dry_run)) return;
  console.require_consent(
      options.allow_disruption, "Stop those jobs and go on?",
      would_stop_jobs("when no job runs, run this again with --allow-disruption"));
}

void Session::ask_to_go_on() {
  if (is_interactive() && !console.confirm("Go on?", true))
    throw Error("nothing was changed", "run this again when you are ready");
}

void Session::make(const Change& change) {
  check_interrupt();
  log("doing: " + change.description);
  change.make(receipt_.value());
  note_made(change);
}

void Session::roll_back() {
  ignore_interrupts();
  console.say("Putting the host back as it was.", Tone::caution);
  receipt_.value().roll_back(/*allow_disruption=*/!result["disruptions"].empty());
  result["changed"] = false;
  result["changes"].clear();
}

}  // namespace gcipu
