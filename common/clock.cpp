#include "common/clock.hpp"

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

std::optional<std::time_t> parse_timestamp(const std::string& text) {
  std::tm parts{};
  auto zone = read_calendar_time(text, "%Y-%m-%dT%H:%M:%S", parts);
  if (!zone) return std::nullopt;
  if (zone->starts_with('.')) zone->erase(0, zone->find_first_not_of("0123456789", 1));
  if (zone == "Z") return timegm(&parts);
  // The %z of glibc 2.17 does not take a colon.
  std::tm offset{};
  const bool is_ahead = zone->starts_with('+');
  if (!is_ahead && !zone->starts_with('-')) return std::nullopt;
  if (read_calendar_time(zone->substr(1), "%H:%M", offset) != std::string()) return std::nullopt;
  const int seconds = (offset.tm_hour * 60 + offset.tm_min) * 60;
  return timegm(&parts) - (is_ahead ? seconds : -seconds);
}

}  // namespace gcipu
