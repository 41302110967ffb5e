#pragma once

#include <string>
#include <vector>

#include "common/api/records.hpp"

namespace gcipu {

/// A PCIe IPU as sysfs shows it.
struct FoundCard : api::Card {
  /// How many lanes it has when it is healthy.
  int full_width = 0;
};

/// Reads every PCIe IPU, in the order of their addresses.
std::vector<FoundCard> read_cards(const std::string& sysfs = "/sys");

}  // namespace gcipu
