#pragma once

#include "ctl/base/terminal/console.hpp"
#include "ctl/machines/rack.hpp"

namespace gcipu {

struct RotationOptions {
  /// With none, all the units that are in use, and any new BMC that wants its password changed.
  Selection selection;
  /// "bmc", "gw", or empty for both.
  std::string device;
  int fan_out = usual_fan_out;
};

/// Returns whether every part has a new password.
bool rotate_passwords(const Site& site, const RotationOptions& options, Console& console);

}  // namespace gcipu
