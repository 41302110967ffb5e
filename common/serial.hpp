#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gcipu {

/// A BMC's serial field, trimmed. Empty if it is a placeholder or not printable.
std::string real_serial(std::string_view field);

/// Ignores case, and takes the board "0071.0002.8204721" for the chassis "8204721-0071".
bool same_machine(std::string_view left, std::string_view right);

/// Has one of those two forms.
bool looks_like_serial(std::string_view text);

inline constexpr size_t max_serial_labels = 512;

/// The distinct label values in Prometheus or OpenMetrics text that could be a serial.
std::vector<std::string> serial_labels(std::string_view metrics);

}  // namespace gcipu
