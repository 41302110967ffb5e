#pragma once

#include "common/settings/credentials.hpp"
#include "ctl/base/system/credentials_file.hpp"

namespace gcipu {

/// The credentials file, as a change of passwords edits it. It is locked while this lasts.
class PasswordFile {
 public:
  /// Throws Error if the file cannot be changed, or if another tool is changing it.
  explicit PasswordFile(const std::string& path);

  const std::string& path() const { return path_; }
  void set_login(const Mac& mac, const Login& login);
  /// An entry with another password than `replaced` stays, since that may be its only copy.
  void drop_unit_login(int key, api::Role role, const std::string& replaced);
  /// Replaces the file on disk. If that throws Error, the file is as it was.
  void save();

 private:
  std::string path_;
  LockFile lock_;
  /// This is set until the first save, if the file has comments that the save would lose.
  std::optional<std::string> original_;
  Json file_;
};

/// A password that every kind of BMC takes: 19 characters, of all four classes.
std::string random_password();

}  // namespace gcipu
