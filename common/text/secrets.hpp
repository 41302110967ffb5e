#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

#include "common/text/json_fwd.hpp"

namespace gcipu {

/// Takes passwords, tokens and keys out of what machines have sent. It hides those that it is told
/// of, however they are escaped, and also whatever is named or shaped like one. Each becomes a word
/// such as "hidden3", which is the same wherever it stands.
class Secrets {
 public:
  void add(std::string_view secret);

  /// Changes every string in it. One that is JSON itself stays JSON.
  void hide_in(Json& value) { hide_in(value, false); }

 private:
  void hide_in(Json& value, bool is_under_secret_name);
  std::string without_secrets(std::string_view text);
  std::string without_known(std::string_view text);
  std::string without_named(std::string_view text);
  std::string without_random(std::string_view text, std::string_view joiners);
  size_t end_of_known(std::string_view text, size_t at, std::string& so_far, bool may_skip) const;
  std::string stand_in(std::string_view secret);

  /// They are in lower case, and include the forms that each has in base64.
  std::set<std::string, std::less<>> known_;
  std::map<std::string, size_t, std::less<>> numbers_;
};

}  // namespace gcipu
