#pragma once

#include <chrono>
#include <ctime>
#include <optional>
#include <string>
#include <string_view>

namespace gcipu {

/// The clock is monotonic, so that a step of the wall clock expires nothing.
using Clock = std::chrono::steady_clock;
using Time = Clock::time_point;
using Duration = Clock::duration;

/// A time before any reading of the clock, which is still safe to subtract from one.
inline constexpr Time long_ago = Time{} - std::chrono::years(100);

/// Formats a time as in RFC 3339.
std::string timestamp(std::time_t time = std::time(nullptr));

/// Reads a time as in RFC 3339, and drops any fraction of a second.
std::optional<std::time_t> parse_timestamp(const std::string& text);

/// Reads "Z", or an offset such as "+01:00", "+0100" or "+01", as seconds ahead of UTC.
std::optional<int> parse_utc_offset(std::string_view text);

/// Reads the start of `text` by a format of strptime(3), and returns the rest. Returns nothing if
/// it does not fit, or names a day that its month does not have.
std::optional<std::string> read_calendar_time(const std::string& text, const char* format,
                                              std::tm& parts);

}  // namespace gcipu
