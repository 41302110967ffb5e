#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

// Passes over JSON text that the parser does not offer: limits, typed extras, and positions.
namespace gcipu {

inline constexpr size_t max_json_depth = 32;
/// Objects keep their order, so each key costs a search of the earlier ones.
inline constexpr size_t max_json_members = 1024;

struct TextFault {
  size_t offset = 0;
  std::string cause;
};

/// Call this before parsing, since the parser has no limits of its own.
std::optional<TextFault> check_json_limits(std::string_view text);

/// Converts UTF-16 that has a byte-order mark, drops the mark, and ends each line with LF. Other
/// bytes stay, so that a letter of Latin-1 does no harm in a comment or in a cell that is not read.
std::string to_plain_utf8(std::string_view bytes);

/// Overwrites comments, trailing commas and no-break spaces with spaces, and puts bare words in
/// lower case. Every byte keeps its offset, so that errors give the right place.
std::optional<TextFault> blank_typed_extras(std::string& text);

// For these, `text` must be valid JSON. Keys are trimmed and in lower case.

/// The offset of each path, such as "units[0].serial".
std::map<std::string, size_t> find_json_positions(std::string_view text);
std::optional<TextFault> find_repeated_key(std::string_view text);

}  // namespace gcipu
