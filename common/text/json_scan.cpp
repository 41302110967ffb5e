#include "common/text/json_scan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>
#include <cstring>
#include <vector>

#include "common/base/containers.hpp"
#include "common/text/text.hpp"

namespace gcipu {
namespace {

/// The offset of the quote that closes the string opened at `start`, or the text's size.
size_t end_of_string(std::string_view text, size_t start) {
  size_t at = start + 1;
  while (at < text.size() && text[at] != '"') at += text[at] == '\\' ? 2U : 1U;
  return std::min(at, text.size());
}

bool is_space(char c) { return c == ' ' || c == '\t' || c == '\n' || c == '\r'; }

/// `bytes` starts with a byte-order mark.
std::string from_utf16(std::string_view bytes) {
  std::u16string units(bytes.size() / 2, 0);
  std::memcpy(units.data(), bytes.data(), 2 * units.size());
  for (char16_t& unit : units) unit = bytes[0] == '\xfe' ? be16toh(unit) : le16toh(unit);
  return boost::locale::conv::utf_to_utf<char>(units);
}

/// The length of the comment or no-break space that `rest` starts with; npos if it never ends.
size_t extra_length(std::string_view rest) {
  if (rest.starts_with("//") || rest.starts_with('#'))
    return std::min(rest.find('\n'), rest.size());
  if (rest.starts_with("/*")) {
    const size_t end = rest.find("*/", 2);
    return end == std::string_view::npos ? end : end + 2;
  }
  return rest.starts_with("\xc2\xa0") ? 2 : 0;
}

}  // namespace

std::optional<TextFault> check_json_limits(std::string_view text) {
  std::vector<size_t> members;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"') {
      at = end_of_string(text, at);
    } else if (c == '\0') {
      return TextFault{at,
                       "there is a NUL byte here, so this is neither UTF-8 nor UTF-16 with a "
                       "byte-order mark"};
    } else if (c == '{' || c == '[') {
      members.push_back(0);
      if (members.size() > max_json_depth)
        return TextFault{at, fmt::format("this is nested deeper than {} levels", max_json_depth)};
    } else if ((c == '}' || c == ']') && !members.empty()) {
      members.pop_back();
    } else if (c == ':' && !members.empty() && ++members.back() > max_json_members) {
      return TextFault{at, fmt::format("this object has more than {} keys", max_json_members)};
    }
  }
  return std::nullopt;
}

std::string to_plain_utf8(std::string_view bytes) {
  const bool is_utf16 = bytes.starts_with("\xfe\xff") || bytes.starts_with("\xff\xfe");
  std::string text = is_utf16 ? from_utf16(bytes) : std::string(bytes);
  while (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\r') text[at] = text[at + 1] == '\n' ? ' ' : '\n';
  }
  return text;
}

std::optional<TextFault> blank_typed_extras(std::string& text) {
  size_t last_token = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (is_space(text[at])) continue;
    const size_t extra = extra_length(std::string_view(text).substr(at));
    if (extra == std::string_view::npos) return TextFault{at, "this comment is never closed"};
    for (size_t i = at; i < at + extra; ++i) {
      if (text[i] != '\n') text[i] = ' ';
    }
    if (is_space(text[at])) continue;
    if (text[at] == '"') {
      const size_t start = at;
      at = end_of_string(text, start);
      if (at == text.size() || text.substr(start, at - start).find('\n') != std::string::npos)
        return TextFault{start, "this string has no closing quote"};
    } else if ((text[at] == '}' || text[at] == ']') && text[last_token] == ',') {
      text[last_token] = ' ';
    } else if (text[at] >= 'A' && text[at] <= 'Z') {
      // Python and the vendor's installer print True with a capital.
      text[at] = static_cast<char>(text[at] - 'A' + 'a');
    }
    last_token = at;
  }
  return std::nullopt;
}

std::map<std::string, size_t> find_json_positions(std::string_view text) {
  struct Level {
    std::string path;
    bool is_array;
    size_t index;
  };
  std::map<std::string, size_t> positions;
  std::vector<Level> levels;
  std::string path;
  bool at_item_start = false;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (is_space(c)) continue;
    const size_t end = c == '"' ? end_of_string(text, at) : at;
    if (c == '}' || c == ']') {
      levels.pop_back();
    } else if (at_item_start) {
      Level& level = levels.back();
      const auto key = level.is_array ? "" : trim(text.substr(at + 1, end - at - 1));
      path = level.is_array ? fmt::format("{}[{}]", level.path, level.index++)
                            : level.path + (level.path.empty() ? "" : ".") + lower_case(key);
      positions.emplace(path, at);
    }
    if (c == '{' || c == '[') levels.push_back({path, c == '[', 0});
    at_item_start = c == '{' || c == '[' || c == ',';
    at = end;
  }
  return positions;
}

std::optional<TextFault> find_repeated_key(std::string_view text) {
  std::vector<std::vector<std::string>> open_objects;
  size_t start = 0;
  size_t end = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '"') {
      start = at;
      at = end = end_of_string(text, start);
    } else if (text[at] == '{') {
      open_objects.emplace_back();
    } else if (text[at] == '}') {
      open_objects.pop_back();
    } else if (text[at] == ':') {
      const std::string_view typed = trim(text.substr(start + 1, end - start - 1));
      std::string key = lower_case(typed);
      if (contains(open_objects.back(), key))
        return TextFault{start, fmt::format("the key \"{}\" is given twice", printable(typed))};
      open_objects.back().push_back(std::move(key));
    }
  }
  return std::nullopt;
}

}  // namespace gcipu
