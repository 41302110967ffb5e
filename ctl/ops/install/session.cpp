#include "ctl/ops/install/session.hpp"

#include <fcntl.h>
#include <fmt/chrono.h>
#include <sys/stat.h>

#include "common/files/files.hpp"
#include "common/files/peek.hpp"
#include "ctl/base/system/interrupt.hpp"
#include "ctl/host/survey/service.hpp"

namespace gcipu {
namespace {

std::tm local_time() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  localtime_r(&now, &parts);
  return parts;
}

}  // namespace

void Session::begin() {
  if (is_interactive() && !console.can_ask()) {
    throw Error(ErrorKind::invalid_argument, "there is no terminal to ask questions on",
                "run it on a terminal, as with `ssh -t`, or give --non-interactive");
  }
  catch_interrupts();
  guard.check_flags();
  if (options.consent.dry_run) return;
  if (geteuid() != 0) {
    throw Error(ErrorKind::not_permitted, "only root may change the host",
                "run it with sudo, or give --dry-run to see what it would do");
  }
  if (!has_systemd())
    throw Error("systemd is not running on this host", "without it, run gc-ipu-networkd yourself");
  umask(022);
  receipt_.emplace();

  mkdir(setup_log_folder, 0755);
  const std::string& path = log_path_.emplace(
      fmt::format("{}/direct-attach-{:%Y%m%dT%H%M}.log", setup_log_folder, local_time()));
  if (exists(path)) set_aside(path, "earlier");
  log_ = Fd(check_syscall(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644),
                          "write " + path));
  console.record = [this](const std::string& line) { log(line); };
  log(fmt::format("direct-attach-setup {}", product_version()));
}

void Session::finish() {
  if (log_path_) console.show("The log is " + *log_path_);
  if (log_path_ && release) copy_log_to_release();
  if (!options.as_json) return;
  Json all{{"changed", !made_.empty()},
           {"dry_run", options.consent.dry_run},
           {"changes", made_},
           {"disruptions", disruptions_},
           {"impact", encode(guard.impact)},
           {"log", log_ ? encode(log_path_) : Json()}};
  all.update(result);
  if (upgrade) all["upgrade"] = upgrade->report();
  std::puts(to_text(all, 2).c_str());
}

void Session::copy_log_to_release() try {
  const std::string copy = release->log_folder() + log_path_->substr(log_path_->rfind('/'));
  const std::string text = peek(*log_path_) + "\n";
  const FilesAs as_user(release->user());
  if (exists(copy)) set_aside(copy, "earlier");
  write_file_durably(copy, text, 0644);
  result["release_log"] = copy;
  console.show("and " + copy);
} catch (const Error& error) {
  console.report("the release gets no copy of the log", error);
}

void Session::log(std::string line) {
  for (size_t at = 0; (at = line.find("\x1b[")) != std::string::npos;)
    line.erase(at, line.find('m', at) - at + 1);
  if (!log_ || line.empty()) return;
  // Admins' scripts cut out the fields that follow these six.
  const auto text = fmt::format("{:%F %T %z} direct-attach-setup INFO - {}\n", local_time(), line);
  [[maybe_unused]] const ssize_t may_fail = write(log_.get(), text.data(), text.size());
}

void Session::announce(const Changes& changes) {
  if (changes.empty()) return;
  console.say(options.consent.dry_run ? "This would:" : "This will:");
  for (const Change& change : changes) {
    console.say("  - " + change.description);
    if (options.consent.dry_run) made_.push_back(change.description);
  }
}

void Session::clear(Operation operation) {
  operation.units = numbers_of(daemon_status().value_or(api::Status{}).units);
  note_disruptions(operation.effects);
  if (!guard.clear(operation) && !is_interactive() && guard.lacks_consent)
    throw NoConsent("that would stop running jobs", "when no job runs, give --allow-disruption");
}

void Session::ask_to_go_on() {
  if (is_interactive() && !console.confirm("Go on?", true))
    throw Error("nothing was changed", "run this again when you are ready");
}

void Session::make(const Change& change) {
  check_interrupt();
  log("doing: " + change.description);
  change.make(receipt_.value());
  made_.push_back(change.description);
}

bool Session::offer(const Changes& changes, bool given_by_flag, const std::string& question) {
  announce(changes);
  if (options.consent.dry_run) return true;
  if (!given_by_flag && !console.confirm(question, true)) return false;
  for (const Change& change : changes) make(change);
  return true;
}

void Session::write_file(const std::string& path, const std::string& text) {
  if (peek(path) == trim(text)) return;
  offer({{"write " + path, [&](Receipt& receipt) { receipt.write_file(path, text, 0644); }}},
        /*given_by_flag=*/true, "");
}

void Session::roll_back() {
  ignore_interrupts();
  console.warn("Putting the host back as it was.");
  receipt_.value().roll_back(/*allow_disruption=*/!disruptions_.empty());
  made_.clear();
}

}  // namespace gcipu
