#pragma once

#include <string>
#include <vector>

namespace gcipu {

/// Something that is wrong now. It lasts as long as its cause. docs/warnings.md lists the codes.
struct Warning {
  std::string code;
  /// The link, MAC or unit concerned: it tells two warnings of one code apart.
  std::string subject;
  std::string message;
  std::string fix;
};

using Warnings = std::vector<Warning>;

}  // namespace gcipu
