#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gcipu {

/// Trims a BMC's serial field. The result is empty if it is a placeholder or is not printable.
std::string real_serial(std::string_view field);

/// The one spelling that all the serials of a machine share.
std::string chassis_form(std::string_view serial);

/// Compares serials in any case. The board "0071.0002.8204721" matches the chassis "8204721-0071".
bool same_machine(std::string_view left, std::string_view right);

/// Whether `text` has the form of a board's serial or of a chassis's.
bool looks_like_serial(std::string_view text);

inline constexpr size_t max_serial_labels = 512;

/// The distinct label values in Prometheus or OpenMetrics text that could be a serial.
std::vector<std::string> serial_labels(std::string_view metrics);

}  // namespace gcipu
