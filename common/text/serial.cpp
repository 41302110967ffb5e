#include "common/text/serial.hpp"

#include <algorithm>
#include <array>

#include "common/base/containers.hpp"
#include "common/settings/settings.hpp"
#include "common/text/text.hpp"

namespace gcipu {
namespace {

bool is_digits(std::string_view text, size_t fewest, size_t most) {
  return text.size() >= fewest && text.size() <= most &&
         text.find_first_not_of("0123456789") == std::string_view::npos;
}

}  // namespace

std::string chassis_form(std::string_view serial) {
  if (serial.find('.') == std::string_view::npos) return lower_case(serial);
  const auto parts = split(serial, '.');
  if (parts.size() == 3 && is_digits(parts[0], 4, 4) && is_digits(parts[1], 4, 4) &&
      is_digits(parts[2], 6, 8)) {
    return parts[2] + "-" + parts[0];
  }
  return lower_case(serial);
}

std::string real_serial(std::string_view field) {
  // An EEPROM pads its fields with NULs.
  const std::string_view serial = trim(field.substr(0, field.find('\0')));
  constexpr std::array<std::string_view, 3> counting{"0123456789", "123456789", "1234567890"};
  // This one test covers "", "N/A", "Unknown", "To be filled by O.E.M." and "0000000-0000".
  const bool has_figure = serial.find_first_of("123456789") != std::string_view::npos;
  return has_figure && is_serial_text(serial) && !contains(counting, serial) ? std::string(serial)
                                                                             : std::string();
}

bool same_machine(std::string_view left, std::string_view right) {
  if (left.empty() || right.empty()) return false;
  return left == right || chassis_form(left) == chassis_form(right);
}

bool looks_like_serial(std::string_view text) {
  const auto parts = split(chassis_form(text), '-');
  return parts.size() == 2 && is_digits(parts[0], 6, 8) && is_digits(parts[1], 4, 4);
}

std::vector<std::string> serial_labels(std::string_view metrics) {
  constexpr size_t shortest = 6;
  std::vector<std::string> labels;
  for (size_t at = 0; at < metrics.size(); ++at) {
    if (metrics[at] == '#') at = std::min(metrics.find('\n', at), metrics.size());
    if (at == metrics.size() || metrics[at] != '"') continue;
    const size_t start = ++at;
    while (at < metrics.size() && metrics[at] != '"' && metrics[at] != '\n')
      at += metrics[at] == '\\' ? 2U : 1U;
    const std::string value = real_serial(metrics.substr(start, at - start));
    if (value.size() < shortest || contains(labels, value)) continue;
    // Half of the room is kept for the known forms, so that other labels cannot crowd them out.
    if (labels.size() < max_serial_labels / (looks_like_serial(value) ? 1 : 2))
      labels.push_back(value);
  }
  return labels;
}

}  // namespace gcipu
