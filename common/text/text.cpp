#include "common/text/text.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/split.hpp>
#include <boost/locale/utf.hpp>
#include <charconv>
#include <locale>
#include <numeric>

namespace gcipu {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Removes the leading digits from `text`, and returns them without leading zeros.
std::string_view take_number(std::string_view& text) {
  const size_t end = std::min(text.find_first_not_of("0123456789"), text.size());
  const size_t start = std::min(text.find_first_not_of('0'), end);
  const auto number = text.substr(start, end - start);
  text.remove_prefix(end);
  return number;
}

size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), size_t{0});
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i <= to.size(); ++i) {
      const size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

/// Controls could steer a terminal, the marks of direction could reorder a line, and D-Bus refuses
/// Unicode's noncharacters. The decoder's codes for bad UTF-8 are among those.
bool is_printable(boost::locale::utf::code_point c) {
  const auto is_in = [c](uint32_t first, uint32_t last) { return c >= first && c <= last; };
  return !(is_in(0, 0x1f) || is_in(0x7f, 0x9f) || is_in(0x2028, 0x202e) || is_in(0x2066, 0x2069) ||
           is_in(0xfdd0, 0xfdef) || (c & 0xfffe) == 0xfffe);
}

bool starts_character(char byte) { return !boost::locale::utf::utf_traits<char>::is_trail(byte); }

}  // namespace

std::string_view trim(std::string_view text) {
  const auto is_ink = [](char c) { return c > ' ' && c <= '~'; };
  if (text.empty() || (is_ink(text.front()) && is_ink(text.back()))) return text;
  for (size_t before = text.size() + 1; text.size() < before;) {
    before = text.size();
    for (const std::string_view space : {" ", "\t", "\r", "\n", "\xc2\xa0"}) {
      while (text.starts_with(space)) text.remove_prefix(space.size());
      while (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

std::string lower_case(std::string_view text) {
  static const auto& letters = std::use_facet<std::ctype<char>>(std::locale::classic());
  std::string lower(text);
  letters.tolower(lower.data(), lower.data() + lower.size());
  return lower;
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  return boost::split(parts, text, [&](char c) { return c == separator; });
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  return fmt::to_string(fmt::join(parts, separator));
}

std::optional<int64_t> parse_integer(std::string_view text) {
  text = trim(text);
  int64_t value = 0;
  const auto result = std::from_chars(text.data(), text.data() + text.size(), value);
  if (result.ec != std::errc{} || result.ptr != text.data() + text.size()) return std::nullopt;
  return value;
}

std::string counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

bool natural_less(std::string_view left, std::string_view right) {
  std::string_view a = left;
  std::string_view b = right;
  while (!a.empty() && !b.empty()) {
    if (is_digit(a[0]) && is_digit(b[0])) {
      const auto number_a = take_number(a);
      const auto number_b = take_number(b);
      if (number_a.size() != number_b.size()) return number_a.size() < number_b.size();
      if (number_a != number_b) return number_a < number_b;
    } else if (a[0] != b[0]) {
      return a[0] < b[0];
    } else {
      a.remove_prefix(1);
      b.remove_prefix(1);
    }
  }
  return a.empty() && b.empty() ? left < right : a.empty();
}

std::string nearest_word(std::string_view word, const std::vector<std::string>& candidates) {
  const std::string typed = lower_case(word.substr(0, 64));
  // "port_forwarding" is many edits from "allow_port_forwarding", and plainly means it.
  const auto distance = [&](const std::string& candidate) {
    const bool abbreviates = typed.size() >= 4 && candidate.find(typed) != std::string::npos;
    return std::min(edit_distance(typed, candidate), abbreviates ? size_t{2} : SIZE_MAX);
  };
  const auto best = std::ranges::min_element(candidates, {}, distance);
  return best == candidates.end() ? std::string() : *best;
}

std::string mistyped_word(std::string_view word, const std::vector<std::string>& candidates) {
  const std::string nearest = nearest_word(word, candidates);
  const size_t edits = edit_distance(lower_case(word.substr(0, 64)), nearest);
  return edits <= 2 && 2 * edits < word.size() ? nearest : "";
}

std::string printable(std::string_view text, size_t max_length) {
  std::string safe;
  for (const char c : text.substr(0, max_length)) {
    const auto byte = static_cast<uint8_t>(c);
    safe += byte >= 0x20 && byte < 0x7f ? std::string(1, c) : fmt::format("\\x{:02x}", byte);
  }
  return text.size() > max_length ? safe + "..." : safe;
}

std::string legible(std::string_view text, size_t max_characters) {
  std::string safe;
  for (size_t count = 0; !text.empty() && count < max_characters; ++count) {
    auto end = text.begin();  // NOLINT(readability-qualified-auto)
    const bool is_kept =
        is_printable(boost::locale::utf::utf_traits<char>::decode(end, text.end()));
    const std::string_view one =
        text.substr(0, is_kept ? static_cast<size_t>(end - text.begin()) : 1);
    safe += is_kept ? std::string(one) : printable(one);
    text.remove_prefix(one.size());
  }
  return text.empty() ? safe : safe + "...";
}

bool is_plain_text(std::string_view text, size_t max_characters) {
  return count_characters(text) <= max_characters && legible(text, max_characters) == text;
}

std::string_view first_characters(std::string_view text, size_t count) {
  size_t size = 0;
  while (size < text.size() && (!starts_character(text[size]) || count-- > 0)) ++size;
  return text.substr(0, size);
}

size_t count_characters(std::string_view text) {
  return static_cast<size_t>(std::ranges::count_if(text, starts_character));
}

void blot_out(std::string& text, const std::string& secret) {
  boost::replace_all(text, secret, "[password]");
}

std::string shell_word(std::string_view text) {
  constexpr auto plain = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_./:=@,+";
  if (!text.empty() && text.find_first_not_of(plain) == std::string::npos) return std::string(text);
  return "'" + boost::replace_all_copy(std::string(text), "'", R"('\'')") + "'";
}

}  // namespace gcipu
