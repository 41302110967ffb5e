#pragma once

#include "common/files/peek.hpp"
#include "ctl/base/system/process.hpp"

namespace gcipu {

inline bool has_selinux() { return exists("/sys/fs/selinux/enforce"); }

/// Gives a file or a folder the label that the policy wants for its path, if SELinux is on.
inline void restore_label(const std::string& path) {
  // A failure is ignored, since the folder's label usually serves. `gcctl doctor` reports the rest.
  if (has_selinux()) run({{"restorecon", path}});
}

}  // namespace gcipu
