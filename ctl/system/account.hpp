#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace gcipu {

struct Account {
  uid_t uid = 0;
  gid_t gid = 0;
  std::string name;
  std::string home;

  bool operator==(const Account&) const = default;
};

/// Throws Error if there is none.
Account account_of(uid_t uid);

/// The primary group too.
std::vector<gid_t> groups_of(const Account& account);

/// Throws Error if the group is missing.
gid_t admin_gid();

/// Who ran sudo, or else who runs this.
Account calling_account();

/// While it lasts, root's file operations in this thread are the account's: what they make belongs
/// to it, and a link that it has planted leads nowhere that it could not write itself.
class FilesAs {
 public:
  explicit FilesAs(const Account& account);
  FilesAs(const FilesAs&) = delete;
  FilesAs& operator=(const FilesAs&) = delete;
  ~FilesAs();

 private:
  gid_t gid_before_;
  uid_t uid_before_;
};

}  // namespace gcipu
