#include "ctl/upgrade/writer.hpp"

#include <fcntl.h>
#include <fmt/chrono.h>
#include <sys/file.h>

#include <fstream>

#include "common/text.hpp"
#include "ctl/release/tool.hpp"
#include "ctl/system/peek.hpp"

namespace gcipu {
namespace {

/// Starts the launcher's own lines.
constexpr std::string_view launcher_mark = "gc-ipu-network: ";
constexpr std::streamoff end_size = 16384;

/// The lines at its start and at its end, however long it has grown.
Words ends_of(const std::string& path) {
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  const std::streamoff size = file ? std::streamoff(file.tellg()) : 0;
  std::string text;
  for (const std::streamoff from :
       {std::streamoff(0), std::max(size - end_size, std::streamoff(0))}) {
    std::string part(static_cast<size_t>(std::min(size, end_size)), ' ');
    file.seekg(from).read(part.data(), static_cast<std::streamsize>(part.size()));
    text += part + "\n";
  }
  return lines_of(text);
}

}  // namespace

Writer Writer::prepare(const Release& release, int unit) {
  std::string path = fmt::format("{}/upgrade-{:%Y%m%dT%H%M%S}-unit{}-XXXXXX.log",
                                 release.log_folder(), fmt::gmtime(std::time(nullptr)), unit);
  const FilesAs as_owner(release.owner());
  const Fd made(check_syscall(mkostemps(path.data(), 4, O_CLOEXEC), "write " + path));
  return Writer(path);
}

void Writer::start(const Release& release, const Words& arguments) const {
  const Fd log = [&] {
    const FilesAs as_owner(release.owner());
    return Fd(check_syscall(open(log_path_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC),
                            "write " + log_path_));
  }();
  check_syscall(flock(log.get(), LOCK_EX), "lock " + log_path_);
  start_detached(tool_command(release, arguments, ToolOutput::logged), log);
}

bool Writer::is_running() const {
  const Fd log(open(log_path_.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (!log && errno == ENOENT) return false;
  if (!log) {
    throw Error(fmt::format("cannot tell whether a writer runs: {}: {}", printable(log_path_, 400),
                            errno_text(errno)),
                "run this as the release's owner, or with sudo");
  }
  return flock(log.get(), LOCK_SH | LOCK_NB) < 0 && !exit_status();
}

std::optional<int64_t> Writer::noted(const std::string& key) const {
  const std::string start = fmt::format("{}{} ", launcher_mark, key);
  for (const std::string& line : ends_of(log_path_)) {
    if (line.starts_with(start)) return parse_integer(line.substr(start.size()));
  }
  return std::nullopt;
}

std::string Writer::last_words() const {
  Words lines = ends_of(log_path_);
  std::erase_if(lines, [](const std::string& line) {
    return trim(line).empty() || line.starts_with(launcher_mark);
  });
  return lines.empty() ? "nothing" : printable(trim(lines.back()), 200);
}

}  // namespace gcipu
