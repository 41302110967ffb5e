#pragma once

#include <sys/stat.h>
#include <unistd.h>

#include "common/files/files.hpp"
#include "common/files/peek.hpp"
#include "ctl/machines/rack.hpp"

namespace gcipu {

/// Timers and hooks run all day, and would lock the gateway's account with a wrong password. So
/// after one refusal, their `work` is not done again until the credentials have been written.
inline void unattended(const std::function<void()>& work) {
  const std::string passwords = credentials_path();
  struct stat info {};
  stat(passwords.c_str(), &info);
  const std::string written = fmt::format("{}.{}", info.st_ctim.tv_sec, info.st_ctim.tv_nsec);
  const std::string note = "/run/gc-ipu-network.refused";
  const Error refusal(
      fmt::format("the master's gateway refused the password; correct {}, or touch it to try again",
                  passwords));
  if (peek(note) == written) throw Error(refusal);
  try {
    work();
  } catch (const PasswordRefused&) {
    if (geteuid() == 0) write_file_durably(note, written, 0600);
    throw Error(refusal);
  }
}

}  // namespace gcipu
