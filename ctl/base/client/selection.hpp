#pragma once

#include "ctl/base/client/client.hpp"

namespace gcipu {

/// The units that a command line names.
struct Selection {
  /// Each is a number, a range such as 3-8, a serial, or several of those with commas between.
  std::vector<std::string> names;
  /// Each is a rack's number, or a range of them.
  std::vector<std::string> racks;

  bool is_empty() const { return names.empty() && racks.empty(); }
};

/// The numbers in text such as "3" or "3-8", or nothing if it is anything else, such as a serial.
std::optional<std::vector<int>> parse_numbers(std::string_view text);

/// The units that are named, in order. A range or a rack includes its disabled units. Throws Error
/// for a name that the pod does not have.
std::vector<api::Unit> named_units(Client& client, const Selection& selection);

/// The units to work on. A disabled one is among them only if it is named by itself, and an empty
/// selection stands for the whole pod.
std::vector<api::Unit> choose_units(Client& client, const Selection& selection);

}  // namespace gcipu
