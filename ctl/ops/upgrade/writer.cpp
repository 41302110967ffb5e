#include "ctl/ops/upgrade/writer.hpp"

#include <fcntl.h>
#include <fmt/chrono.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "common/files/files.hpp"
#include "common/files/peek.hpp"
#include "common/text/text.hpp"
#include "ctl/machines/release/tool.hpp"

namespace gcipu {
namespace {

/// Starts each line of the log that comes from us or the launcher, and not from the release's tool.
constexpr std::string_view launcher_mark = "gc-ipu-network: ";

/// Any member of the admin group can tell the daemon where a log is, and root may then print its
/// last line. So only a regular file that starts like our logs is accepted.
Fd open_log(const std::string& path) {
  const Fd place(open(path.c_str(), O_PATH | O_CLOEXEC));
  struct stat info {};
  if (!place || fstat(place.get(), &info) < 0) return {};
  Fd log;
  if (S_ISREG(info.st_mode)) {
    log = Fd(open(fmt::format("/proc/self/fd/{}", place.get()).c_str(), O_RDONLY | O_CLOEXEC));
    if (!log) return {};
  }
  std::string start(launcher_mark.size(), '\0');
  if (pread(log.get(), start.data(), start.size(), 0) > 0 && start == launcher_mark) return log;
  errno = EBADMSG;
  return {};
}

}  // namespace

Writer::Writer(std::string log_path)
    : log_path_(std::move(log_path)), log_(std::make_shared<Fd>(open_log(log_path_))) {
  if (*log_) return;
  const int code = errno;
  throw Error(fmt::format("cannot tell whether a writer runs: {}: {}", printable(log_path_, 400),
                          code == EBADMSG ? "it is not a writer's log" : errno_text(code)),
              code == ENOENT || code == EBADMSG
                  ? "once `ps` shows no release-launcher, run `rack_tool upgrade --unlock --force`"
                  : "run this as the release's owner, or with sudo");
}

Writer Writer::prepare(const Release& release, int unit, const WriteTerms& terms) {
  const std::string path =
      fmt::format("{}/upgrade-{:%Y%m%dT%H%M%S}-{}-unit{}.log", release.log_folder(),
                  fmt::gmtime(std::time(nullptr)), getpid(), unit);
  const FilesAs as_user(release.user());
  write_file_durably(
      path,
      fmt::format("{0}partial {1}\n{0}owes-whole {2}\n{0}had-rnic {3}\n{0}boot-id {4}\n",
                  launcher_mark, terms.is_partial, terms.needs_full_write, terms.had_rnic,
                  terms.boot_id),
      release.is_shared() ? 0640 : 0600);
  return Writer(path);
}

WriteTerms Writer::terms() const {
  return {noted("partial") == "true", noted("owes-whole") == "true", noted("had-rnic") == "true",
          noted("boot-id")};
}

void Writer::start(const Release& release, const Words& arguments) const {
  const Fd log = [&] {
    const FilesAs as_user(release.user());
    return Fd(check_syscall(open(log_path_.c_str(), O_WRONLY | O_APPEND | O_NOFOLLOW | O_CLOEXEC),
                            "write " + log_path_));
  }();
  check_syscall(flock(log.get(), LOCK_EX), "lock " + log_path_);
  start_detached(tool_command(release, arguments, ToolOutput::logged), log);
}

bool Writer::is_running() const {
  if (flock(log_->get(), LOCK_SH | LOCK_NB) < 0) return !exit_status();
  flock(log_->get(), LOCK_UN);
  return false;
}

std::optional<int64_t> Writer::exit_status() const { return parse_integer(noted("status")); }

/// Reads only the start and the end of the log, since it can grow very long.
Words Writer::lines() const {
  constexpr off_t part_size = 16384;
  const off_t size = lseek(log_->get(), 0, SEEK_END);
  std::string text;
  for (const off_t from : {off_t{0}, std::max(size - part_size, off_t{0})}) {
    std::array<char, part_size> part{};
    const ssize_t count = pread(log_->get(), part.data(), part.size(), from);
    text.append(part.data(), static_cast<size_t>(std::max(count, ssize_t{0}))) += '\n';
  }
  return lines_of(text);
}

std::string Writer::noted(const std::string& key) const {
  const std::string start = fmt::format("{}{} ", launcher_mark, key);
  for (const std::string& line : lines()) {
    if (line.starts_with(start)) return printable(line.substr(start.size()));
  }
  return {};
}

std::string Writer::last_line() const {
  Words said = lines();
  std::erase_if(said, [](const std::string& line) {
    return trim(line).empty() || line.starts_with(launcher_mark);
  });
  return said.empty() ? "nothing" : printable(trim(said.back()), 200);
}

}  // namespace gcipu
