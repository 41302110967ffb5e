#include "ctl/base/system/account.hpp"

#include <fmt/format.h>
#include <grp.h>
#include <pwd.h>
#include <sys/fsuid.h>
#include <unistd.h>

#include <array>
#include <tuple>

#include "common/base/error.hpp"
#include "common/base/names.hpp"
#include "common/text/text.hpp"

namespace gcipu {

Account account_of(uid_t uid) {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 16384> strings{};
  getpwuid_r(uid, &entry, strings.data(), strings.size(), &found);
  if (found == nullptr) throw Error(fmt::format("no account has the uid {}", uid));
  return {uid, entry.pw_gid, entry.pw_name, entry.pw_dir};
}

std::vector<gid_t> groups_of(const Account& account) {
  std::vector<gid_t> groups(static_cast<size_t>(sysconf(_SC_NGROUPS_MAX)));
  int count = static_cast<int>(groups.size());
  check_syscall(getgrouplist(account.name.c_str(), account.gid, groups.data(), &count),
                "list the groups of " + account.name);
  groups.resize(static_cast<size_t>(count));
  return groups;
}

gid_t admin_gid() {
  group entry{};
  group* admins = nullptr;
  std::vector<char> strings(size_t{1} << 20);
  getgrnam_r(admin_group, &entry, strings.data(), strings.size(), &admins);
  if (admins == nullptr) throw Error("the group gc-ipu does not exist", missing_account_fix);
  return admins->gr_gid;
}

Account service_account() {
  const passwd* entry = getpwnam(service_user);
  if (entry == nullptr)
    throw Error(fmt::format("there is no user {}", service_user), missing_account_fix);
  return account_of(entry->pw_uid);
}

Account calling_account() {
  const char* sudoer = std::getenv("SUDO_UID");
  const int64_t uid = geteuid() == 0 && sudoer != nullptr ? parse_integer(sudoer).value_or(0) : 0;
  if (uid > 0) return account_of(static_cast<uid_t>(uid));
  Account self = account_of(geteuid());
  if (const char* home = std::getenv("HOME"); home != nullptr && *home == '/') self.home = home;
  return self;
}

// Without root these calls change nothing.
FilesAs::FilesAs(const Account& account)
    : gid_before_(static_cast<gid_t>(setfsgid(account.gid))),
      uid_before_(static_cast<uid_t>(setfsuid(account.uid))) {}

FilesAs::~FilesAs() {
  std::ignore = setfsuid(uid_before_);
  std::ignore = setfsgid(gid_before_);
}

}  // namespace gcipu
