#include "daemon/control/caller.hpp"

#include <fmt/format.h>
#include <grp.h>
#include <pwd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>

#include "common/base/containers.hpp"
#include "common/base/names.hpp"
#include "common/files/peek.hpp"
#include "common/text/text.hpp"

namespace gcipu {
namespace {

/// SO_PEERGROUPS, which came with Linux 4.13, and which older headers lack.
constexpr int peer_groups = 59;

}  // namespace

std::optional<gid_t> look_up_admin_group() {
  const group* admins = getgrnam(admin_group);
  return admins != nullptr ? std::optional(admins->gr_gid) : std::nullopt;
}

CallerAccount look_up(const Caller& caller) {
  const auto admins = look_up_admin_group();
  const passwd* user = getpwuid(caller.uid);
  std::vector<gid_t> groups = caller.groups;
  if (user != nullptr && caller.needs_account_groups) {
    std::vector<gid_t> all(static_cast<size_t>(sysconf(_SC_NGROUPS_MAX)));
    int count = static_cast<int>(all.size());
    if (getgrouplist(user->pw_name, user->pw_gid, all.data(), &count) >= 0)
      groups.insert(groups.end(), all.begin(), all.begin() + count);
  }
  return {user != nullptr ? printable(user->pw_name) : fmt::format("uid {}", caller.uid),
          admins && contains(groups, *admins)};
}

uid_t login_uid_of(pid_t pid) {
  const auto uid =
      static_cast<uid_t>(parse_integer(peek(fmt::format("/proc/{}/loginuid", pid))).value_or(0));
  return uid == static_cast<uid_t>(-1) ? 0 : uid;
}

Caller caller_of_socket(int fd) {
  ucred credentials{};
  socklen_t size = sizeof credentials;
  if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &credentials, &size) < 0) return {};
  Caller caller{.uid = credentials.uid, .pid = credentials.pid};
  // The first call only gives the size.
  size = 0;
  const int error = getsockopt(fd, SOL_SOCKET, peer_groups, nullptr, &size) < 0 ? errno : 0;
  caller.needs_account_groups = error == ENOPROTOOPT;
  if (error == ERANGE) {
    caller.groups.resize(size / sizeof(gid_t));
    if (getsockopt(fd, SOL_SOCKET, peer_groups, caller.groups.data(), &size) < 0)
      caller.groups.clear();
  }
  caller.groups.push_back(credentials.gid);
  return caller;
}

}  // namespace gcipu
