#include "daemon/runtime/privileges.hpp"

#include <fmt/format.h>
#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

#include "common/base/error.hpp"
#include "common/base/names.hpp"
#include "common/text/text.hpp"

namespace gcipu {

void become_user(const std::string& user) {
  constexpr uint32_t kept = 1U << CAP_NET_ADMIN | 1U << CAP_NET_BIND_SERVICE | 1U << CAP_NET_RAW;
  const passwd* account = getpwnam(user.c_str());
  const group* admins = getgrnam(admin_group);
  if (account == nullptr || admins == nullptr) {
    throw Error(account == nullptr ? "there is no user named " + printable(user)
                                   : fmt::format("the group {} does not exist", admin_group),
                missing_account_fix);
  }
  if (geteuid() != 0) throw Error("only root may give --user", "leave it out, or use sudo");

  const auto check = [&](long result) {
    check_syscall(static_cast<int>(result), "become the user " + printable(user));
  };
  for (unsigned long bit = 0; prctl(PR_CAPBSET_READ, bit, 0, 0, 0) >= 0; ++bit) {
    if ((uint64_t{kept} >> bit & 1) == 0) check(prctl(PR_CAPBSET_DROP, bit, 0, 0, 0));
  }
  check(prctl(PR_SET_KEEPCAPS, 1, 0, 0, 0));
  check(setgroups(0, nullptr));
  check(setgid(admins->gr_gid));
  check(setuid(account->pw_uid));
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> sets{{{.effective = kept, .permitted = kept}}};
  check(syscall(SYS_capset, &header, sets.data()));
  check(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
}

}  // namespace gcipu
