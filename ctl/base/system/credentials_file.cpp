#include "ctl/base/system/credentials_file.hpp"

#include <filesystem>
#include <set>

#include "common/base/clock.hpp"
#include "common/base/containers.hpp"
#include "common/files/files.hpp"
#include "common/files/peek.hpp"
#include "common/settings/credentials.hpp"
#include "common/settings/settings.hpp"
#include "common/text/document.hpp"
#include "common/text/json_scan.hpp"
#include "common/text/text.hpp"

namespace gcipu {
namespace {

bool holds_password(const Json& login, const char* key = "password") {
  const Json& password = member(login, key);
  return !password.is_null() && password != "";
}

std::optional<Mac> mac_of_login(const Json& part) {
  return Mac::parse(trim(string_member(part, "mac")));
}

void merge_machine_logins(Json& known, const Json& given, bool given_is_newer) {
  for (const char* role : {"bmc", "gateway"}) {
    const Json& login = member(given, role);
    const bool wins =
        !holds_password(member(known, role)) || (holds_password(login) && given_is_newer);
    if (login.is_object() && wins) known[role].update(login);
  }
}

bool supersedes(const Json& given, const Json& known, bool given_is_newer) {
  if (!holds_password(known) || !holds_password(given)) return holds_password(given);
  const auto given_time = parse_timestamp(string_member(given, "rotated"));
  const auto known_time = parse_timestamp(string_member(known, "rotated"));
  if (given_time && known_time && given_time != known_time) return given_time > known_time;
  // An entry from the middle of a rotation comes after its old password, and before its new one.
  if (member(known, "new_password") == member(given, "password")) return true;
  if (member(given, "new_password") == member(known, "password")) return false;
  if (member(given, "password") != member(known, "password")) return given_is_newer;
  if (holds_password(given, "new_password") != holds_password(known, "new_password"))
    return holds_password(given, "new_password");
  return given_is_newer && (member(given, "username") != member(known, "username") ||
                            member(given, "new_password") != member(known, "new_password"));
}

}  // namespace

LockFile try_lock_credentials(const std::string& path) {
  return LockFile(std::filesystem::weakly_canonical(path).string() + ".lock");
}

Json editable_credentials(const std::string& name, const std::string& text) {
  if (trim(to_plain_utf8(text)).empty()) return Json::object();
  parse_credentials(name, text);
  Json file = Document(name, text, Document::Content::secret).tidied();
  if (!file.contains("parts")) return file;
  if (file["parts"].is_object()) file["parts"] = Json::array({file["parts"]});
  for (Json& part : file["parts"])
    part = Document(name, to_text(part), Document::Content::secret).tidied();
  return file;
}

std::string format_credentials(const std::string& name, const Json& file) {
  // Each login has one line, so that the largest pod's file stays within its limit.
  std::vector<std::string> entries;
  for (const auto& entry : file.items()) {
    const bool is_list = entry.value().is_array();
    std::vector<std::string> rows;
    for (const auto& row : entry.value().items())
      rows.push_back((is_list ? "" : to_text(row.key()) + ": ") + to_text(row.value()));
    const std::string inside = rows.empty() ? "" : "\n    " + join(rows, ",\n    ") + "\n  ";
    entries.push_back(fmt::format("  {}: {}{}{}", to_text(entry.key()), is_list ? '[' : '{', inside,
                                  is_list ? ']' : '}'));
  }
  std::string text = "{\n" + join(entries, ",\n") + "\n}\n";
  if (text.size() > max_typed_file_bytes) {
    throw Error(fmt::format("{} would be larger than {} bytes", name, max_typed_file_bytes),
                "take the entries of machines that have gone out of it");
  }
  parse_credentials(name, text);
  return text;
}

Json* find_part_login(Json& file, const Mac& mac) {
  if (!file.contains("parts")) return nullptr;
  return find_where(file["parts"], [&](const Json& part) { return mac_of_login(part) == mac; });
}

void merge_credentials(Json& file, const Json& given, bool given_is_newer) {
  merge_machine_logins(file, given, given_is_newer);
  for (const auto& unit : member(given, "units").items()) {
    std::string key = unit.key();
    for (const auto& known : member(file, "units").items()) {
      if (parse_integer(known.key()) == parse_integer(unit.key())) key = known.key();
    }
    Json& logins = file["units"].emplace(key, Json::object()).first.value();
    merge_machine_logins(logins, unit.value(), given_is_newer);
  }
  for (const Json& part : member(given, "parts")) {
    // An entry without a password is not checked, and may have no MAC.
    if (!holds_password(part)) continue;
    Json* known = find_part_login(file, mac_of_login(part).value());
    if (known == nullptr) {
      file["parts"].push_back(part);
    } else if (supersedes(part, *known, given_is_newer)) {
      *known = part;
    }
  }
}

bool may_lose_password(const std::string& before, const std::string& after) try {
  if (before == after || trim(to_plain_utf8(before)).empty()) return false;
  const std::vector<std::string> listed = parse_credentials("", after).passwords();
  const std::set<std::string> kept(listed.begin(), listed.end());
  return !parse_json(before) ||
         std::ranges::any_of(parse_credentials("", before).passwords(),
                             [&](const std::string& password) { return !kept.contains(password); });
} catch (const Error&) {
  return true;
}

std::string keep_old_credentials(const std::string& path, const std::string& text) {
  std::string copy = path + ".bak";
  if (exists(copy) && peek(copy) != trim(text)) set_aside(copy, "earlier");
  write_file_durably(copy, text, 0600);
  return copy;
}

}  // namespace gcipu
