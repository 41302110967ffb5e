#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gcipu {

/// A version such as 2.10.1 or 2.0.0-rc.3+a51e. It is ordered by its numbers, and 2.6 equals 2.6.0.
/// One with a dash comes before the release itself, and what follows a plus does not count.
class Version {
 public:
  static std::optional<Version> parse(std::string_view text);
  /// The first word that is a version, with or without quotes or a leading v.
  static std::optional<Version> find_in(std::string_view text);

  const std::string& str() const { return text_; }
  /// A pattern is a version, or a series such as 2.5.x.
  bool matches(std::string_view pattern) const;
  static bool is_pattern(std::string_view text);

  std::weak_ordering operator<=>(const Version& other) const;
  bool operator==(const Version& other) const { return (*this <=> other) == 0; }

 private:
  std::string text_;
  std::vector<int64_t> numbers_;
  std::string candidate_;
};

}  // namespace gcipu
