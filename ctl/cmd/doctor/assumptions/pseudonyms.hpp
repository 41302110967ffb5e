#pragma once

#include <map>
#include <string>

#include "common/net/address.hpp"

namespace gcipu {

/// Replaces what tells one site from another. Each thing gets the same name wherever it stands, and
/// a serial or a MAC keeps its form, so that the parts of a machine still join.
class Pseudonyms {
 public:
  /// `kind`, such as "host" or "user", begins its new name.
  void add(std::string_view kind, std::string_view name);
  /// A MAC with separators is found without this.
  void add(const Mac& mac);
  /// Adds the names that the text gives in such as `"HostName": "x"` or `user="x"`.
  void learn_from(std::string_view text);

  std::string apply(std::string_view text);
  Mac apply(const Mac& mac);

 private:
  /// Returns how much of the text's start is replaced, and by what.
  std::pair<size_t, std::string> replacement_at(std::string_view text);

  /// The keys are in lower case.
  std::map<std::string, std::string, std::less<>> names_;
  std::map<std::string, size_t> serials_;
  std::map<Mac, size_t> macs_;
};

}  // namespace gcipu
