#include "common/error.hpp"

#include <cerrno>
#include <system_error>

namespace gcipu {

std::string errno_text(int code) { return std::generic_category().message(code); }

int check_syscall(int result, const std::string& action) {
  if (result < 0) {
    const int code = errno;
    throw Error("cannot " + action + ": " + errno_text(code));
  }
  return result;
}

}  // namespace gcipu
