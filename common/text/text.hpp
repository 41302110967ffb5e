#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gcipu {

/// Removes white space, including no-break spaces, from both ends.
std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);
/// Empty parts are kept, so there is always at least one part.
std::vector<std::string> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator = ", ");
std::optional<int64_t> parse_integer(std::string_view text);

/// A count with its noun, such as "1 machine" or "4 machines".
std::string counted(size_t count, std::string_view noun);

/// Writes two lower-case hexadecimal digits for each byte.
template <typename Bytes>
std::string to_hex(const Bytes& bytes) {
  std::string text;
  for (const auto byte : bytes) text += fmt::format("{:02x}", static_cast<uint8_t>(byte));
  return text;
}

/// Orders runs of digits by value, so that enp9s0 comes before enp10s0.
bool natural_less(std::string_view left, std::string_view right);

/// The candidate that is the fewest edits from `word`. It is empty only if there are no candidates.
std::string nearest_word(std::string_view word, const std::vector<std::string>& candidates);

/// The candidate that `word` looks like a typing mistake for, or an empty string.
std::string mistyped_word(std::string_view word, const std::vector<std::string>& candidates);

/// Makes untrusted text safe for a terminal or a log. A byte outside printable ASCII becomes \xNN.
std::string printable(std::string_view text, size_t max_length = 120);

/// The same for text that a person wrote, in any language: printable UTF-8 is kept.
std::string legible(std::string_view text, size_t max_characters = 120);
/// Whether legible() would leave it as it is.
bool is_plain_text(std::string_view text, size_t max_characters = 120);

/// The first characters of some UTF-8, and how many it has in all.
std::string_view first_characters(std::string_view text, size_t count);
size_t count_characters(std::string_view text);

/// Replaces each occurrence of `secret`, which must not be empty, with "[password]".
void blot_out(std::string& text, const std::string& secret);

/// Quotes `text`, if need be, so that a shell reads it as one literal word.
std::string shell_word(std::string_view text);

}  // namespace gcipu
