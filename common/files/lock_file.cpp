#include "common/files/lock_file.hpp"

#include <sys/file.h>
#include <sys/stat.h>

namespace gcipu {

LockFile::LockFile(std::string path, int access) : path_(std::move(path)) {
  const std::string action = "lock " + path_;
  while (!file_) {
    Fd file(check_syscall(
        open(path_.c_str(), access | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600), action));
    if (flock(file.get(), LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) return;
    // The last holder may have removed this file since it was opened.
    struct stat held {};
    struct stat named {};
    check_syscall(fstat(file.get(), &held), action);
    if (lstat(path_.c_str(), &named) == 0 && named.st_ino == held.st_ino) file_ = std::move(file);
  }
}

LockFile& LockFile::operator=(LockFile&& other) noexcept {
  std::swap(path_, other.path_);
  file_ = std::move(other.file_);
  return *this;
}

LockFile::~LockFile() {
  if (file_) unlink(path_.c_str());
}

}  // namespace gcipu
