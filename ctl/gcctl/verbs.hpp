#pragma once

#include "common/names.hpp"
#include "ctl/terminal/command_line.hpp"

namespace gcipu {

struct DoctorOptions {
  /// The path of the daemon's socket, even with --bus.
  std::string socket;
  bool use_bus = false;
  bool as_json = false;
  std::string settings_path = default_settings_path;
  std::string report_path;
};

/// `doctor` runs the verb of that name. It lives in a program of its own, gcctl-doctor, so that the
/// other verbs do not load the libraries that it needs.
Tool gcctl(const std::function<int(const DoctorOptions&)>& doctor);

}  // namespace gcipu
