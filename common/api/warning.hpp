#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/net/address.hpp"

namespace gcipu {

/// What a warning is about. It tells two warnings of one code apart, and fills the log's fields.
struct Subject {
  /// The link's name in the plan.
  std::string link;
  std::optional<Mac> mac;
  std::optional<Ipv4> address;
  std::optional<int> unit;
  /// The number of a port or of a pin. The log has no field for these.
  int number = 0;
  std::string sensor;
  /// The PCI address of a PCIe IPU.
  std::string card;

  auto operator<=>(const Subject&) const = default;
};

/// Something that is wrong now. It lasts as long as its cause. warning_table.hpp makes them all.
struct Warning {
  std::string_view code;
  Subject subject;
  std::string message;
  std::string fix;
};

using Warnings = std::vector<Warning>;

}  // namespace gcipu
