#pragma once

#include <ctime>
#include <limits>

#include "ctl/base/client/client.hpp"

namespace gcipu {

/// Reads an age such as "2h", a day's name such as "yesterday", or a date with or without a time.
/// One with no zone is in the host's own, and is the earlier if it came twice. Throws Error for
/// anything else.
std::time_t parse_since(const std::string& text, std::time_t now);

/// It gives no event, but has the daemon write its latest ones, and tells where the history ends.
inline const api::GetHistory end_of_history{.after = std::numeric_limits<int>::max()};

/// The events as the daemon sent them, however many replies they take.
Json read_history(Client& client, api::GetHistory request);

}  // namespace gcipu
