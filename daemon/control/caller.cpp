#include "daemon/control/caller.hpp"

#include <fmt/format.h>
#include <grp.h>
#include <pwd.h>
#include <sys/socket.h>

#include <cerrno>

#include "common/containers.hpp"
#include "common/names.hpp"
#include "common/text.hpp"

namespace gcipu {
namespace {

/// SO_PEERGROUPS, which came with Linux 4.13, and which older headers lack.
constexpr int peer_groups = 59;

}  // namespace

bool Caller::may_change() const {
  if (uid == 0) return true;
  const group* admins = getgrnam(admin_group);
  return admins != nullptr && contains(groups, admins->gr_gid);
}

std::string Caller::name() const {
  const passwd* user = getpwuid(uid);
  return user != nullptr ? printable(user->pw_name) : fmt::format("uid {}", uid);
}

Caller caller_by_account(uid_t uid) {
  const passwd* user = getpwuid(uid);
  int count = 1024;
  std::vector<gid_t> groups(static_cast<size_t>(count));
  if (user == nullptr || getgrouplist(user->pw_name, user->pw_gid, groups.data(), &count) < 0)
    count = 0;
  groups.resize(static_cast<size_t>(count));
  return {uid, groups};
}

Caller caller_of_socket(int fd) {
  ucred credentials{};
  socklen_t size = sizeof credentials;
  if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &credentials, &size) < 0) return {};
  Caller caller{credentials.uid, {}};
  // The first call only gives the size.
  size = 0;
  const int error = getsockopt(fd, SOL_SOCKET, peer_groups, nullptr, &size) < 0 ? errno : 0;
  if (error == ENOPROTOOPT) caller = caller_by_account(credentials.uid);
  if (error == ERANGE) {
    caller.groups.resize(size / sizeof(gid_t));
    if (getsockopt(fd, SOL_SOCKET, peer_groups, caller.groups.data(), &size) < 0) {
      caller.groups.clear();
    }
  }
  caller.groups.push_back(credentials.gid);
  return caller;
}

}  // namespace gcipu
