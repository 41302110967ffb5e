#include <fmt/chrono.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>

#include <array>
#include <cstdlib>
#include <vector>

#include "daemon/runtime/log.hpp"

namespace gcipu {
namespace {

/// systemd.exec(5) describes JOURNAL_STREAM.
bool stderr_is_journal() {
  const char* stream = std::getenv("JOURNAL_STREAM");
  struct stat info {};
  return stream != nullptr && fstat(STDERR_FILENO, &info) == 0 &&
         stream == fmt::format("{}:{}", info.st_dev, info.st_ino);
}

void write_to_journal(const Event& event) {
  std::vector<std::string> fields;
  const auto add = [&](const char* name, const auto& value) {
    const std::string text = fmt::format("{}", value);
    if (!text.empty()) fields.push_back(fmt::format("{}={}", name, text));
  };
  add("MESSAGE", event.message);
  add("PRIORITY", std::array{LOG_INFO, LOG_WARNING, LOG_ERR}.at(static_cast<size_t>(event.level)));
  add("SYSLOG_IDENTIFIER", "gc-ipu-networkd");
  add("GCIPU_EVENT", event.name);
  add("GCIPU_LINK", event.link);
  if (event.mac) add("GCIPU_MAC", *event.mac);
  if (event.address) add("GCIPU_ADDRESS", *event.address);
  if (event.unit) add("GCIPU_UNIT", *event.unit);
  add("GCIPU_SERIAL", event.serial);
  add("GCIPU_USER", event.user);
  std::vector<iovec> parts;
  parts.reserve(fields.size());
  for (std::string& field : fields) parts.push_back({field.data(), field.size()});
  sd_journal_sendv(parts.data(), static_cast<int>(parts.size()));
}

void write_to_stderr(const Event& event) {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  const std::string line =
      fmt::format("{:%Y-%m-%d %H:%M:%S}.{:03} {:<7} {}\n", fmt::localtime(now.tv_sec),
                  now.tv_nsec / 1000000, name_of(event.level), event.message);
  // Unlike fmt::print, this does not throw when the log cannot be written.
  std::fwrite(line.data(), 1, line.size(), stderr);
}

}  // namespace

void write_to_log(const Event& event) {
  static const bool is_journal = stderr_is_journal();
  is_journal ? write_to_journal(event) : write_to_stderr(event);
}

}  // namespace gcipu
