#include "ctl/client/history.hpp"

#include <charconv>
#include <map>

#include "common/clock.hpp"
#include "common/text.hpp"

namespace gcipu {
namespace {

std::optional<std::time_t> seconds_in_age(std::string_view text) {
  constexpr std::time_t day = 86400;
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

std::time_t from_local(std::tm parts) {
  parts.tm_isdst = -1;
  return mktime(&parts);
}

}  // namespace

std::time_t parse_since(const std::string& text, std::time_t now) {
  const std::string exact(trim(text));
  const std::string words = lower_case(exact);
  if (const auto age = seconds_in_age(words)) return std::max<std::time_t>(now - *age, 0);
  if (const auto time = parse_timestamp(exact)) return *time;
  std::tm parts{};
  if (words == "today" || words == "yesterday") {
    localtime_r(&now, &parts);
    parts.tm_hour = parts.tm_min = parts.tm_sec = 0;
    parts.tm_mday -= words == "today" ? 0 : 1;
    return from_local(parts);
  }
  for (const char* format :
       {"%Y-%m-%d", "%Y-%m-%d %H:%M", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M", "%Y-%m-%dT%H:%M:%S"}) {
    // A year of two digits could as well be a day.
    if (read_calendar_time(exact, format, parts) == std::string() && parts.tm_year >= 70)
      return from_local(parts);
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
