#pragma once

#include <cerrno>
#include <stdexcept>
#include <string>
#include <system_error>

namespace gcipu {

/// An error's kind decides its name on the wire (see api/schema.cpp) and a tool's exit status.
enum class ErrorKind {
  failed,
  invalid_argument,
  not_found,
  not_permitted,
  bad_settings,
  not_saved,
  unreachable,
};

/// A failure that a person will read: what() is the cause, and fix() is what to do about it.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& cause, std::string fix = {})
      : std::runtime_error(cause), kind_(kind), fix_(std::move(fix)) {}
  explicit Error(const std::string& cause, std::string fix = {})
      : Error(ErrorKind::failed, cause, std::move(fix)) {}

  ErrorKind kind() const { return kind_; }
  const std::string& fix() const { return fix_; }

 private:
  ErrorKind kind_;
  std::string fix_;
};

/// The system's words for an errno value.
inline std::string errno_text(int code) { return std::generic_category().message(code); }

/// Returns `result`, or throws "cannot <action>: <errno>" when it is negative.
inline int check_syscall(int result, const std::string& action) {
  if (result >= 0) return result;
  const int code = errno;
  throw Error("cannot " + action + ": " + errno_text(code));
}

}  // namespace gcipu
