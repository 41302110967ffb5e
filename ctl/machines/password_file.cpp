#include "ctl/machines/password_file.hpp"

#include <unistd.h>

#include <filesystem>
#include <random>

#include "common/base/clock.hpp"
#include "common/files/files.hpp"
#include "common/files/peek.hpp"
#include "common/settings/settings.hpp"
#include "common/text/text.hpp"
#include "ctl/base/system/selinux.hpp"

namespace gcipu {

PasswordFile::PasswordFile(const std::string& path) {
  const char* fix = "run `sudo direct-attach-setup install`, which asks for them";
  if (!exists(path))
    throw Error(path + " does not exist, so the present passwords are not known", fix);
  // A link to the file stays a link.
  const auto real = std::filesystem::weakly_canonical(path);
  path_ = real;
  if (access(real.parent_path().c_str(), W_OK) != 0)
    throw Error(ErrorKind::not_permitted, "you may not change " + path, "run this with sudo");
  lock_ = try_lock_credentials(path_);
  if (!lock_) throw Error("another tool is changing the passwords", "wait for it to end");
  const std::string text = read_file(path_, max_typed_file_bytes).value_or("");
  if (parse_credentials(path_, text).passwords().empty())
    throw Error(path + " has no password", fix);
  file_ = editable_credentials(path_, text);
  if (!parse_json(text)) original_ = text;
}

void PasswordFile::set_login(const Mac& mac, const Login& login) {
  Json entry{{"mac", mac}, {"username", login.username}, {"password", login.password}};
  Json* known = find_part_login(file_, mac);
  // The time at which "password" was proven tells a merge which of two entries is the later.
  if (login.new_password.empty()) {
    entry["rotated"] = timestamp();
  } else {
    entry["new_password"] = login.new_password;
    if (known != nullptr && known->contains("rotated")) entry["rotated"] = known->at("rotated");
  }
  if (known != nullptr) {
    *known = entry;
  } else {
    file_["parts"].push_back(entry);
  }
}

void PasswordFile::drop_unit_login(int key, api::Role role, const std::string& replaced) {
  const Json units = member(file_, "units");
  for (const auto& unit : units.items()) {
    if (parse_integer(trim(unit.key())) != key ||
        member(member(unit.value(), name_of(role)), "password") != replaced)
      continue;
    Json& logins = file_["units"][unit.key()];
    logins.erase(name_of(role));
    if (logins.empty()) file_["units"].erase(unit.key());
  }
}

void PasswordFile::save() {
  const std::string text = format_credentials(path_, file_);
  if (original_) keep_old_credentials(path_, *original_);
  original_.reset();
  rewrite_file_durably(path_, text);
  restore_label(path_);
}

std::string random_password() {
  // No two of these look alike, since someone may have to type them at a console.
  static const std::array<std::string, 3> classes{"abcdefghijkmnopqrstuvwxyz",
                                                  "ABCDEFGHJKLMNPQRSTUVWXYZ", "23456789"};
  const std::string alphabet = classes[0] + classes[1] + classes[2];
  std::random_device source("/dev/urandom");
  std::uniform_int_distribution<size_t> any(0, alphabet.size() - 1);
  std::string password = "....-....-....-....";
  const auto is_lacking = [&](const std::string& kind) {
    return password.find_first_of(kind) == std::string::npos;
  };
  while (std::ranges::any_of(classes, is_lacking)) {
    for (char& place : password) place = place == '-' ? place : alphabet[any(source)];
  }
  return password;
}

}  // namespace gcipu
