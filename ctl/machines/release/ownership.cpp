#include <fmt/format.h>
#include <grp.h>
#include <sys/stat.h>

#include <array>
#include <filesystem>

#include "common/base/error.hpp"
#include "common/text/text.hpp"
#include "ctl/machines/release/release.hpp"

namespace gcipu {
namespace {

namespace fs = std::filesystem;

class ControlCheck {
 public:
  explicit ControlCheck(const Account& owner) : owner_(owner) {
    struct stat top {};
    check_syscall(stat("/", &top), "read /");
    admin_ = top.st_uid;
    group entry{};
    group* found = nullptr;
    std::array<char, 16384> strings{};
    getgrgid_r(owner.gid, &entry, strings.data(), strings.size(), &found);
    has_own_group_ = found != nullptr && owner.name == entry.gr_name && *entry.gr_mem == nullptr;
  }

  /// Follows a path through every link as the kernel would, checks each step, and returns its end.
  fs::path follow(fs::path here, const fs::path& path, int depth = 0) const {
    constexpr int most_links = 40;
    if (depth > most_links) throw Error(printable(path.string(), 400) + " is a loop of links");
    for (const fs::path& part : path) {
      fs::path next = part == ".." ? here.parent_path() : (here / part).lexically_normal();
      struct stat info {};
      if (lstat(next.c_str(), &info) < 0) {
        // Whoever may write to its folder could make it.
        if (lstat(here.c_str(), &info) == 0) check(here, info, /*is_on_the_way=*/false);
        return next;
      }
      check(next, info, /*is_on_the_way=*/true);
      here = S_ISLNK(info.st_mode) ? follow(here, fs::read_symlink(next), depth + 1) : next;
    }
    return here;
  }

  /// In a sticky folder, such as /tmp, others can add names but cannot replace ours.
  void check(const fs::path& path, const struct stat& info, bool is_on_the_way) const {
    const std::string word = printable(shell_word(path.string()), 400);
    if (info.st_uid != 0 && info.st_uid != admin_ && info.st_uid != owner_.uid) {
      throw Error(
          ErrorKind::not_permitted,
          fmt::format("{} belongs to another user than the release, who could change its code",
                      word),
          "add the release again, with `rack_tool release add TARBALL`");
    }
    const mode_t others = has_own_group_ && info.st_gid == owner_.gid ? S_IWOTH : S_IWOTH | S_IWGRP;
    const bool is_sticky = S_ISDIR(info.st_mode) && (info.st_mode & S_ISVTX) != 0;
    if ((info.st_mode & others) == 0 || S_ISLNK(info.st_mode) || (is_sticky && is_on_the_way))
      return;
    throw Error(
        ErrorKind::not_permitted,
        fmt::format("other users can write to {}, and so could change the release's code", word),
        fmt::format("run `chmod go-w {}`, or add the release again elsewhere", word));
  }

 private:
  const Account& owner_;
  /// In a user namespace, the host's root has another number.
  uid_t admin_ = 0;
  /// On Ubuntu and CentOS, a user's files are writable by a group that has only that user in it.
  bool has_own_group_ = false;
};

}  // namespace

void require_sole_control(const std::string& folder, const Account& owner,
                          const std::string& open_folder) try {
  const ControlCheck control(owner);
  const fs::path top = control.follow("/", folder);
  const auto check_inside = [&](const fs::path& path) {
    struct stat info {};
    if (lstat(path.c_str(), &info) < 0) return;
    control.check(path, info, /*is_on_the_way=*/false);
    if (S_ISLNK(info.st_mode)) control.follow(path.parent_path(), fs::read_symlink(path));
  };
  check_inside(top);
  for (fs::recursive_directory_iterator it(top, fs::directory_options::skip_permission_denied), end;
       it != end; ++it) {
    if (it->path() == top / open_folder && !it->is_symlink()) {
      it.disable_recursion_pending();
    } else {
      check_inside(it->path());
    }
  }
} catch (const fs::filesystem_error& error) {
  throw Error(fmt::format("cannot check {}: {}", printable(error.path1().string(), 400),
                          error.code().message()));
}

}  // namespace gcipu
