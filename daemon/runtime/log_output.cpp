#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>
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

/// spdlog's own journal sink has no place for fields.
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

spdlog::logger stderr_logger() {
  spdlog::logger logger("", std::make_shared<spdlog::sinks::stderr_sink_st>());
  logger.set_pattern("%Y-%m-%d %H:%M:%S.%e %-7l %v");
  return logger;
}

}  // namespace

void write_to_log(const Event& event) {
  static const bool is_journal = stderr_is_journal();
  if (is_journal) return write_to_journal(event);
  static spdlog::logger logger = stderr_logger();
  constexpr std::array levels{spdlog::level::info, spdlog::level::warn, spdlog::level::err};
  logger.log(levels.at(static_cast<size_t>(event.level)), spdlog::string_view_t(event.message));
}

}  // namespace gcipu
