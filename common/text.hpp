#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gcipu {

/// Without white space, no-break spaces included, at either end.
std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);
/// Keeps empty parts, so there is always one.
std::vector<std::string> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator = ", ");
std::optional<int64_t> parse_integer(std::string_view text);

/// "1 machine", "4 machines".
std::string counted(size_t count, std::string_view noun);

/// "3 of 4 machines ready", where `total` includes the disabled.
std::string readiness(size_t ready, size_t disabled, size_t total);

/// Two lower-case digits for each byte.
template <typename Bytes>
std::string to_hex(const Bytes& bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text;
  for (const auto byte : bytes) {
    text += {digits[static_cast<uint8_t>(byte) / 16], digits[static_cast<uint8_t>(byte) % 16]};
  }
  return text;
}

/// Orders runs of digits by value, so that enp9s0 comes before enp10s0.
bool natural_less(std::string_view left, std::string_view right);

/// The candidate that needs the fewest edits. Empty only if there are no candidates.
std::string nearest_word(std::string_view word, const std::vector<std::string>& candidates);

/// The candidate that `word` is a slip of the keys for, or empty.
std::string mistyped_word(std::string_view word, const std::vector<std::string>& candidates);

/// Untrusted text made safe for a terminal or a log: printable ASCII, with \xNN for the rest.
std::string printable(std::string_view text, size_t max_length = 120);

/// Replaces each occurrence of `secret`, which must not be empty.
void blot_out(std::string& text, const std::string& secret);

/// Quoted, if it needs to be, so that a shell reads it as one literal word.
std::string shell_word(std::string_view text);

}  // namespace gcipu
