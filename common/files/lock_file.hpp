#pragma once

#include <string>

#include "common/files/fd.hpp"

namespace gcipu {

/// A lock that only this user and root can take. Whoever can open a file or a folder can flock(2)
/// it, so the lock is on a private file of its own, which goes when the lock does.
class LockFile {
 public:
  LockFile() = default;
  /// It is empty if another process holds the lock. Throws Error if the file cannot be made. NFS
  /// locks only a file that is open for writing, but such a file bars a read-only remount.
  explicit LockFile(std::string path, int access = O_RDWR);
  LockFile(LockFile&& other) noexcept = default;
  LockFile& operator=(LockFile&& other) noexcept;
  ~LockFile();

  int descriptor() const { return file_.get(); }
  explicit operator bool() const { return static_cast<bool>(file_); }

 private:
  std::string path_;
  Fd file_;
};

}  // namespace gcipu
