#pragma once

#include <string>
#include <vector>

namespace gcipu {

/// One row of docs/hardware.md, which is built into the program so that the two cannot differ.
struct Assumption {
  std::string id;
  std::string claim;
  std::string if_wrong;
  bool is_surveyed = false;
  /// The command that would try it, if reading cannot, and what that risks.
  std::string command;
  std::string risk;
};

std::vector<Assumption> assumption_table();

}  // namespace gcipu
