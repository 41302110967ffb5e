#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace gcipu {

/// Who is calling, as the kernel or the bus reports it.
struct Caller {
  uid_t uid = static_cast<uid_t>(-1);
  /// These include the primary group.
  std::vector<gid_t> groups;
  /// A kernel or a bus too old to report the process's groups leaves us to use the account's.
  bool needs_account_groups = false;
  pid_t pid = 0;
  /// Whether it has stopped waiting for its reply, where that can be told.
  std::function<bool()> has_left = [] { return false; };
};

Caller caller_of_socket(int fd);

/// The user who logged in, and whose session the process is in. It gives 0 for a service's. A
/// process's id may have been reused, so this may name a caller but must grant nothing.
uid_t login_uid_of(pid_t pid);

struct CallerAccount {
  /// The user's name, or "uid N" if it has none.
  std::string name;
  bool is_admin = false;
};

/// These two may wait for a directory server, so the event loop must not call them once it runs.
CallerAccount look_up(const Caller& caller);
std::optional<gid_t> look_up_admin_group();

}  // namespace gcipu
