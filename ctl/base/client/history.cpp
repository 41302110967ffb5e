#include "ctl/base/client/history.hpp"

#include <fmt/chrono.h>

#include <array>
#include <charconv>
#include <map>

#include "common/base/clock.hpp"
#include "common/text/text.hpp"

namespace gcipu {
namespace {

constexpr std::time_t seconds_in_day = 86400;

std::optional<std::time_t> seconds_in_age(std::string_view text) {
  constexpr std::time_t day = seconds_in_day;
  static const std::map<std::string, std::time_t> lengths{
      {"s", 1},    {"sec", 1},     {"second", 1}, {"m", 60},    {"min", 60},    {"minute", 60},
      {"h", 3600}, {"hour", 3600}, {"d", day},    {"day", day}, {"w", 7 * day}, {"week", 7 * day}};
  if (text.starts_with('-')) text.remove_prefix(1);
  if (text.ends_with(" ago")) text.remove_suffix(4);
  uint32_t count = 0;
  const auto [rest, failure] = std::from_chars(text.begin(), text.end(), count);
  if (failure != std::errc()) return std::nullopt;
  std::string word(trim({rest, text.end()}));
  if (word.size() > 3 && word.ends_with('s')) word.pop_back();
  return lengths.contains(word) ? std::optional(count * lengths.at(word)) : std::nullopt;
}

/// The host's zone as it was a day before and a day after, between which its clocks may have
/// changed.
std::array<std::tm, 2> zones_near(std::time_t time) {
  return {fmt::localtime(time - seconds_in_day), fmt::localtime(time + seconds_in_day)};
}

/// The first instant at which the host's clock showed that time, or had jumped past it. mktime()
/// may choose either of two, and so miss an hour of events.
std::time_t from_local(std::tm parts) {
  const std::time_t shown = timegm(&parts);
  const auto [before, after] = zones_near(shown);
  std::time_t time = shown - std::max(before.tm_gmtoff, after.tm_gmtoff);
  while (time + fmt::localtime(time).tm_gmtoff < shown) ++time;
  return time;
}

/// `zone` is empty, an offset, or in lower case the name that the history prints.
std::optional<std::time_t> in_zone(std::tm parts, std::string_view zone) {
  if (zone.empty()) return from_local(parts);
  const std::time_t shown = timegm(&parts);
  if (const auto offset = parse_utc_offset(zone)) return shown - *offset;
  if (zone == "utc" || zone == "gmt") return shown;
  for (const std::tm& near : zones_near(shown)) {
    if (zone == lower_case(near.tm_zone)) return shown - near.tm_gmtoff;
  }
  return std::nullopt;
}

}  // namespace

std::time_t parse_since(const std::string& text, std::time_t now) {
  const std::string words = lower_case(trim(text));
  if (const auto age = seconds_in_age(words)) return std::max<std::time_t>(now - *age, 0);
  std::tm parts = fmt::localtime(now);
  if (words == "today" || words == "yesterday") {
    parts.tm_hour = parts.tm_min = parts.tm_sec = 0;
    parts.tm_mday -= words == "today" ? 0 : 1;
    return from_local(parts);
  }
  if (const auto time = parse_timestamp(words); time && *time >= 0) return *time;
  for (const char* format :
       {"%Y-%m-%d", "%Y-%m-%d %H:%M", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dt%H:%M", "%Y-%m-%dt%H:%M:%S"}) {
    const auto zone = read_calendar_time(words, format, parts);
    // A year of two digits could as well be a day, and "2026-03-01-22:00" means no offset.
    if (!zone || parts.tm_year < 70 ||
        (format == std::string("%Y-%m-%d") && zone->starts_with('-')))
      continue;
    if (const auto time = in_zone(parts, trim(*zone))) return *time;
  }
  throw Error(ErrorKind::invalid_argument, fmt::format("\"{}\" is not a time", printable(text)),
              "give an age such as 2h or 3d, yesterday, or a date such as \"2026-03-01 22:00\"");
}

Json read_history(Client& client, api::GetHistory request) {
  Json events = Json::array();
  do {
    const Json reply = client.call_for_json(request);
    for (const Json& event : member(reply, "events")) events.push_back(event);
    request.after = decode<std::optional<int64_t>>(member(reply, "next"));
  } while (request.after);
  return events;
}

}  // namespace gcipu
