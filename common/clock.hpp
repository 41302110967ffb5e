#pragma once

#include <chrono>
#include <ctime>
#include <string>

namespace gcipu {

/// The clock is monotonic, so that a step of the wall clock expires nothing.
using Clock = std::chrono::steady_clock;
using Time = Clock::time_point;
using Duration = Clock::duration;

/// A time before any reading of the clock, which is still safe to subtract from one.
inline constexpr Time long_ago = Time{} - std::chrono::years(100);

/// Formats a time as in RFC 3339.
std::string timestamp(std::time_t time = std::time(nullptr));

}  // namespace gcipu
