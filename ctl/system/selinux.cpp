#include "ctl/system/selinux.hpp"

#include "ctl/system/peek.hpp"
#include "ctl/system/process.hpp"

namespace gcipu {

bool has_selinux() { return exists("/sys/fs/selinux/enforce"); }

void restore_label(const std::string& path) {
  // A new file has its folder's label, which usually does. `gcctl doctor` reports the rest.
  if (has_selinux()) run({{"restorecon", path}});
}

}  // namespace gcipu
