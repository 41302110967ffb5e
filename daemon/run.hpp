#pragma once

#include "common/settings/settings.hpp"
#include "daemon/model/inputs.hpp"

namespace gcipu {

struct Options {
  Paths paths;
  std::string socket;
  /// Who to become, if it is started as root.
  std::string user;
  bool no_dbus = false;
  bool as_json = false;
};

/// EX_CONFIG. Starting again would not help, so the unit does not.
inline constexpr int exit_bad_settings = 78;

/// Each returns the exit status.
int check_settings(const Options& options);
int run_daemon(const Options& options);

}  // namespace gcipu
