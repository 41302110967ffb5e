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

/// Throws Error if no account has this uid.
Account account_of(uid_t uid);

/// Every group of the account, including its primary group.
std::vector<gid_t> groups_of(const Account& account);

/// The id of the admin group. Throws Error if the group is missing.
gid_t admin_gid();

/// The account that the daemon runs as. Throws Error if it is missing.
Account service_account();

/// The account that ran sudo, or else the one that runs this program.
Account calling_account();

/// While this object lasts, root uses files in this thread as the account. New files belong to the
/// account, and a link that it has planted leads nowhere that it could not write itself.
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
