#pragma once

#include <stdexcept>
#include <string>

namespace gcipu {

/// Decides the error's name on the wire and the exit status of a tool.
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
std::string errno_text(int code);

/// Returns `result`, or throws "cannot <action>: <errno>" when it is negative.
int check_syscall(int result, const std::string& action);

}  // namespace gcipu
