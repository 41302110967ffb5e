#include "daemon/runtime/log_output.hpp"

#include <spdlog/details/null_mutex.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/base_sink.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>

#include <array>
#include <cstdlib>
#include <vector>

namespace gcipu {
namespace {

/// As systemd.exec(5) describes JOURNAL_STREAM.
bool stderr_is_journal() {
  const char* stream = std::getenv("JOURNAL_STREAM");
  struct stat info {};
  return stream != nullptr && fstat(STDERR_FILENO, &info) == 0 &&
         stream == fmt::format("{}:{}", info.st_dev, info.st_ino);
}

/// spdlog's own journal sink has no place for fields.
class JournalSink : public spdlog::sinks::base_sink<spdlog::details::null_mutex> {
 public:
  const Event* event = nullptr;

 protected:
  void sink_it_(const spdlog::details::log_msg& message) override {
    std::vector<std::string> fields;
    const auto add = [&](const char* name, const auto& value) {
      const std::string text = fmt::format("{}", value);
      if (!text.empty()) fields.push_back(fmt::format("{}={}", name, text));
    };
    add("MESSAGE", message.payload);
    add("PRIORITY",
        std::array{LOG_INFO, LOG_WARNING, LOG_ERR}.at(static_cast<size_t>(event->level)));
    add("SYSLOG_IDENTIFIER", message.logger_name);
    add("GCIPU_EVENT", event->name);
    add("GCIPU_LINK", event->link);
    if (event->mac) add("GCIPU_MAC", *event->mac);
    if (event->address) add("GCIPU_ADDRESS", *event->address);
    if (event->unit) add("GCIPU_UNIT", *event->unit);
    add("GCIPU_SERIAL", event->serial);
    add("GCIPU_USER", event->user);

    std::vector<iovec> parts;
    parts.reserve(fields.size());
    for (std::string& field : fields) parts.push_back({field.data(), field.size()});
    sd_journal_sendv(parts.data(), static_cast<int>(parts.size()));
  }

  void flush_() override {}
};

spdlog::sink_ptr stderr_sink() {
  auto sink = std::make_shared<spdlog::sinks::stderr_sink_st>();
  sink->set_pattern("%Y-%m-%d %H:%M:%S.%e %-7l %v");
  return sink;
}

}  // namespace

void write_to_log(const Event& event) {
  static const auto journal = std::make_shared<JournalSink>();
  static spdlog::logger logger("gc-ipu-networkd", stderr_is_journal() ? journal : stderr_sink());
  constexpr std::array levels{spdlog::level::info, spdlog::level::warn, spdlog::level::err};
  journal->event = &event;
  logger.log(levels.at(static_cast<size_t>(event.level)), spdlog::string_view_t(event.message));
}

}  // namespace gcipu
