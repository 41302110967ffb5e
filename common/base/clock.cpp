#include "common/base/clock.hpp"

#include <fmt/chrono.h>

namespace gcipu {

std::string timestamp(std::time_t time) { return fmt::format("{:%FT%T}Z", fmt::gmtime(time)); }

std::optional<std::string> read_calendar_time(const std::string& text, const char* format,
                                              std::tm& parts) {
  parts = {};
  parts.tm_mday = 1;
  const char* rest = strptime(text.c_str(), format, &parts);
  std::tm normalised = parts;
  timegm(&normalised);
  if (rest == nullptr || normalised.tm_mday != parts.tm_mday) return std::nullopt;
  return rest;
}

std::optional<int> parse_utc_offset(std::string_view text) {
  if (text == "Z" || text == "z") return 0;
  if (!text.starts_with('+') && !text.starts_with('-')) return std::nullopt;
  // The %z of glibc 2.17 does not take a colon. Three digits could be read in two ways.
  const char* format = text.size() <= 3                      ? "%H"
                       : text.find(':') != std::string::npos ? "%H:%M"
                       : text.size() == 5                    ? "%H%M"
                                                             : nullptr;
  std::tm offset{};
  if (format == nullptr ||
      read_calendar_time(std::string(text.substr(1)), format, offset) != std::string())
    return std::nullopt;
  const int seconds = (offset.tm_hour * 60 + offset.tm_min) * 60;
  return text.starts_with('+') ? seconds : -seconds;
}

std::optional<std::time_t> parse_timestamp(const std::string& text) {
  for (const char* format : {"%Y-%m-%dT%H:%M:%S", "%Y-%m-%dt%H:%M:%S", "%Y-%m-%d %H:%M:%S"}) {
    std::tm parts{};
    auto zone = read_calendar_time(text, format, parts);
    if (!zone) continue;
    if (zone->starts_with('.')) zone->erase(0, zone->find_first_not_of("0123456789", 1));
    if (const auto offset = parse_utc_offset(*zone)) return timegm(&parts) - *offset;
  }
  return std::nullopt;
}

}  // namespace gcipu
