#include "ctl/machines/profile.hpp"

#include "common/base/containers.hpp"
#include "common/files/files.hpp"
#include "common/settings/settings.hpp"
#include "common/text/document.hpp"
#include "common/text/text.hpp"

namespace gcipu {
namespace {

constexpr const char* built_in_profile =
#include "machine_profile.inc"
    ;

std::map<std::string, std::string> load_profile() {
  std::map<std::string, std::string> entries;
  const Document ours("the built-in profile", built_in_profile);
  for (const auto& [key, value] : ours.root().members()) entries[key] = value.text();
  if (const auto text = read_file(site_profile_path, max_typed_file_bytes)) {
    const Document theirs(site_profile_path, *text);
    theirs.root().allow_keys(transformed(ours.root().members(), [](auto& m) { return m.first; }));
    for (const auto& [key, value] : theirs.root().members()) {
      if (value.text().empty()) value.fail("this is empty");
      entries[lower_case(key)] = value.text();
    }
  }
  return entries;
}

}  // namespace

std::string from_profile(const std::string& key, const Blanks& blanks) {
  static const auto profile = load_profile();
  const std::string& entry = profile.at(key);
  std::string filled;
  // The blanks are filled in one pass, so that a name from a machine cannot bring in one of its
  // own.
  for (size_t at = 0; at < entry.size(); ++at) {
    const size_t end = entry[at] == '{' ? entry.find('}', at) : std::string::npos;
    const std::string* value =
        end != std::string::npos ? find_value(blanks, entry.substr(at + 1, end - at - 1)) : nullptr;
    filled += value != nullptr ? shell_word(*value) : entry.substr(at, 1);
    if (value != nullptr) at = end;
  }
  return filled;
}

}  // namespace gcipu
