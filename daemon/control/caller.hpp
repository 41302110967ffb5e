#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace gcipu {

/// Who is calling, as the kernel or the bus reports it.
struct Caller {
  uid_t uid = static_cast<uid_t>(-1);
  /// The primary group too.
  std::vector<gid_t> groups;

  bool may_change() const;
  /// The user's name, or "uid N" if it has none.
  std::string name() const;
};

Caller caller_of_socket(int fd);
/// With the groups of the account, for a kernel or a bus too old to report those of the process.
Caller caller_by_account(uid_t uid);

}  // namespace gcipu
