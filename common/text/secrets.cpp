#include "common/text/secrets.hpp"

#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/transform_width.hpp>
#include <charconv>

#include "common/base/containers.hpp"
#include "common/text/json.hpp"
#include "common/text/text.hpp"

namespace gcipu {
namespace {

constexpr size_t nowhere = std::string_view::npos;

enum class Glyph { other, digit, lower, upper };

Glyph glyph_of(char c) {
  if (c >= '0' && c <= '9') return Glyph::digit;
  if (c >= 'a' && c <= 'z') return Glyph::lower;
  return c >= 'A' && c <= 'Z' ? Glyph::upper : Glyph::other;
}

bool names_secret(std::string_view name) {
  const std::string lower = lower_case(name);
  const auto is_in_it = [&](const char* word) { return lower.find(word) != nowhere; };
  return lower.ends_with("key") || lower.ends_with("keys") || lower.ends_with("pass") ||
         std::ranges::any_of(std::array{"passw", "passphrase", "secret", "token", "community",
                                        "credential", "cookie", "authorization", "bearer"},
                             is_in_it);
}

/// Names change between digits, small letters and capitals far less often than random text does.
/// Base32 hardly changes, and is known by its alphabet.
bool looks_random(std::string_view word) {
  if (word.size() < 16) return false;
  if (word.size() >= 20 && word.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ234567=") == nowhere)
    return true;
  size_t changes = 0;
  for (size_t i = 1; i < word.size(); ++i) {
    const Glyph before = glyph_of(word[i - 1]);
    const Glyph now = glyph_of(word[i]);
    if (before != now && before != Glyph::other && now != Glyph::other &&
        !(before == Glyph::upper && now == Glyph::lower))
      ++changes;
  }
  const bool is_hex = word.find_first_not_of("0123456789abcdefABCDEF-") == nowhere;
  return is_hex ? changes >= 3 : 4 * changes >= word.size();
}

/// For text such as "://user:password@host", it measures what is before the host.
size_t size_of_url_login(std::string_view text) {
  if (!text.starts_with("://")) return 0;
  const size_t size = text.substr(3, text.find_first_of("/ \"\n", 3) - 3).rfind('@');
  return size != nowhere ? size : 0;
}

/// Each character that the text can stand for at its start, with how many bytes that takes.
std::vector<std::pair<char, size_t>> readings_of(std::string_view text) {
  std::vector<std::pair<char, size_t>> readings{{text[0], 1}};
  const auto try_number = [&](std::string_view prefix, int base, size_t digits,
                              std::string_view suffix) {
    if (!text.starts_with(prefix)) return;
    const std::string_view number = text.substr(prefix.size(), digits);
    uint8_t byte = 0;
    const auto [end, error] =
        std::from_chars(number.data(), number.data() + number.size(), byte, base);
    const auto used = static_cast<size_t>(end - text.data());
    if (error == std::errc() && text.substr(used).starts_with(suffix) &&
        (!suffix.empty() || used == prefix.size() + digits))
      readings.emplace_back(static_cast<char>(byte), used + suffix.size());
  };
  for (const char* prefix : {"", "%", "%25", "\\x", "0x", "\\u00", "="})
    try_number(prefix, 16, 2, "");
  try_number("\\", 8, 3, "");
  try_number("&#", 10, 3, ";");
  try_number("&#x", 16, 4, ";");
  if (text[0] == '+') readings.emplace_back(' ', 1);
  if (text[0] == '\\' && text.size() > 1) readings.emplace_back(text[1], 2);
  constexpr std::array<std::pair<std::string_view, char>, 5> entities{
      {{"&amp;", '&'}, {"&lt;", '<'}, {"&gt;", '>'}, {"&quot;", '"'}, {"&apos;", '\''}}};
  for (const auto& [entity, character] : entities) {
    if (text.starts_with(entity)) readings.emplace_back(character, entity.size());
  }
  return readings;
}

}  // namespace

void Secrets::add(std::string_view secret) {
  using namespace boost::archive::iterators;
  using Base64 = base64_from_binary<transform_width<const char*, 6, 8>>;
  if (secret.empty()) return;
  known_.insert(lower_case(secret));
  // Its base64 depends on where it starts among three bytes, and at each end on its neighbours.
  for (size_t before = 0; before < 3; ++before) {
    const std::string shifted = std::string(before, ' ') + std::string(secret);
    std::string text(Base64(shifted.data()), Base64(shifted.data() + shifted.size()));
    text = lower_case(text.substr(0, shifted.size() * 4 / 3).substr((before * 4 + 2) / 3));
    if (text.size() < 5) continue;
    known_.insert(text);
    std::ranges::replace(text, '+', '-');
    std::ranges::replace(text, '/', '_');
    known_.insert(text);
  }
}

std::string Secrets::stand_in(std::string_view secret) {
  return fmt::format("hidden{}", numbers_.emplace(secret, numbers_.size() + 1).first->second);
}

/// Returns where a known secret that begins with `so_far` ends, or 0.
size_t Secrets::end_of_known(std::string_view text, size_t at, std::string& so_far,
                             bool may_skip) const {
  const auto next = known_.lower_bound(so_far);
  if (next == known_.end() || !next->starts_with(so_far)) return 0;
  size_t end = *next == so_far ? at : 0;
  if (at == text.size()) return end;
  for (const auto& [character, size] : readings_of(text.substr(at))) {
    so_far += lower_case({&character, 1});
    size_t found = end_of_known(text, at + size, so_far, true);
    so_far.pop_back();
    // UTF-16 puts a zero between characters, a dump a space or a colon, and base64 a new line.
    const bool is_filler = contains(std::array{'\0', ' ', ':', '\n'}, character);
    if (found == 0 && end == 0 && may_skip && is_filler)
      found = end_of_known(text, at + size, so_far, false);
    if (found > 0) return found;
  }
  return end;
}

std::string Secrets::without_known(std::string_view text) {
  std::string rest;
  std::string so_far;
  for (size_t at = 0; at < text.size();) {
    const size_t end = end_of_known(text, at, so_far, false);
    rest += end > 0 ? stand_in(text.substr(at, end - at)) : std::string(1, text[at]);
    at = std::max(end, at + 1);
  }
  return rest;
}

/// Hides PEM, the login in a URL, and the value in such as `password=x`, `"token": "x"` or `Access
/// key | x`.
std::string Secrets::without_named(std::string_view text) {
  std::string rest;
  while (!text.empty()) {
    if (text.starts_with("-----BEGIN")) {
      const size_t end = std::min(text.find("-----END"), text.size());
      rest += stand_in(text.substr(0, end));
      text.remove_prefix(end);
      continue;
    }
    if (const size_t size = size_of_url_login(text); size > 0) {
      rest += "://" + stand_in(text.substr(3, size));
      text.remove_prefix(3 + size);
      continue;
    }
    const auto is_in_word = [](char c) { return glyph_of(c) != Glyph::other || c == '_'; };
    const auto word =
        static_cast<size_t>(std::ranges::find_if_not(text, is_in_word) - text.begin());
    size_t start = std::max<size_t>(word, 1);
    size_t end = start;
    if (names_secret(text.substr(0, word))) {
      start = end = std::min(text.find_first_not_of(" \t\"'\\:=|", word), text.size());
      const std::string_view between = text.substr(word, start - word);
      if (between.find_first_of(":=|") != nowhere || text.starts_with("Bearer "))
        end = std::min(text.find_first_of(between.ends_with('"') ? "\"\n" : "|\n", start),
                       text.size());
    }
    rest += text.substr(0, start);
    if (end > start) rest += stand_in(text.substr(start, end - start));
    text.remove_prefix(end);
  }
  return rest;
}

/// A word is a run of letters, digits and `joiners`.
std::string Secrets::without_random(std::string_view text, std::string_view joiners) {
  const auto is_in_word = [&](char c) {
    return glyph_of(c) != Glyph::other || contains(joiners, c);
  };
  std::string rest;
  while (!text.empty()) {
    const auto size =
        static_cast<size_t>(std::ranges::find_if_not(text, is_in_word) - text.begin());
    const std::string_view word = text.substr(0, std::max<size_t>(size, 1));
    rest +=
        looks_random(word) && (joiners.empty() || size >= 24) ? stand_in(word) : std::string(word);
    text.remove_prefix(word.size());
  }
  return rest;
}

std::string Secrets::without_secrets(std::string_view text) {
  return without_random(without_random(without_named(without_known(text)), "+/=_-"), "");
}

void Secrets::hide_in(Json& value, bool is_under_secret_name) {
  if (value.is_array()) {
    for (Json& item : value) hide_in(item, is_under_secret_name);
  } else if (value.is_object()) {
    Json clean = Json::object();
    for (auto& [key, item] : value.get_ref<Json::object_t&>()) {
      hide_in(item, key != "@odata.id" && (is_under_secret_name || names_secret(key)));
      clean[without_secrets(key)] = std::move(item);
    }
    value = std::move(clean);
  } else if (value.is_number()) {
    if (is_under_secret_name || known_.contains(to_text(value))) value = 0;
  } else if (const auto* text = value.get_ptr<const std::string*>()) {
    auto inner = is_under_secret_name ? std::nullopt : parse_json(*text);
    if (inner && inner->is_structured()) {
      hide_in(*inner, false);
      value = without_known(to_text(*inner));
    } else {
      value = is_under_secret_name ? stand_in(*text) : without_secrets(*text);
    }
  }
}

}  // namespace gcipu
