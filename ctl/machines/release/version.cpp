#include "ctl/machines/release/version.hpp"

#include <algorithm>

#include "common/files/peek.hpp"
#include "common/text/text.hpp"

namespace gcipu {
namespace {

constexpr size_t most_numbers = 4;

/// Returns an empty list unless the text is all numbers, joined by dots.
std::vector<int64_t> read_numbers(std::string_view text) {
  std::vector<int64_t> numbers;
  for (const std::string& part : split(text, '.')) {
    const auto number = parse_integer(part);
    if (!number || part.find_first_not_of("0123456789") != std::string::npos) return {};
    numbers.push_back(*number);
  }
  return numbers.size() <= most_numbers ? numbers : std::vector<int64_t>();
}

std::vector<int64_t> read_series(std::string_view text) {
  const bool is_series = text.ends_with(".x") || text.ends_with(".X") || text.ends_with(".*");
  return read_numbers(is_series ? text.substr(0, text.size() - 2) : "");
}

}  // namespace

std::optional<Version> Version::parse(std::string_view text) {
  constexpr size_t longest = 64;
  const auto is_allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '.' || c == '-' || c == '+' || c == '_';
  };
  if (text.size() > longest || !std::ranges::all_of(text, is_allowed)) return std::nullopt;
  const std::string_view counting = text.substr(0, text.find('+'));
  const size_t dash = std::min(counting.find('-'), counting.size());
  Version version;
  version.text_ = text;
  version.numbers_ = read_numbers(counting.substr(0, dash));
  version.candidate_ = counting.substr(dash);
  if (version.numbers_.size() < 2) return std::nullopt;
  version.numbers_.resize(most_numbers);
  return version;
}

std::optional<Version> Version::find_in(std::string_view text) {
  for (std::string word : words_in(text)) {
    std::erase_if(word, [](char c) { return c == '"' || c == '\'' || c == ','; });
    if (auto version = parse(word.substr(word.starts_with('v') ? 1 : 0))) return version;
  }
  return std::nullopt;
}

bool Version::matches(std::string_view pattern) const {
  const auto series = read_series(pattern);
  return series.empty() ? parse(pattern) == *this
                        : std::equal(series.begin(), series.end(), numbers_.begin());
}

bool Version::is_pattern(std::string_view text) {
  return parse(text) || !read_series(text).empty();
}

std::weak_ordering Version::operator<=>(const Version& other) const {
  if (numbers_ != other.numbers_) return numbers_ <=> other.numbers_;
  if (candidate_.empty() || other.candidate_.empty())
    return candidate_.empty() <=> other.candidate_.empty();
  return natural_less(other.candidate_, candidate_) <=> natural_less(candidate_, other.candidate_);
}

}  // namespace gcipu
