#pragma once

#include "daemon/model/machines/lookup.hpp"

namespace gcipu {

/// Finds the parts that a pin or an address puts in one unit, though one of them has shown that it
/// is another machine's. Switching such a unit's power would cut that other machine.
class Mismatches {
 public:
  explicit Mismatches(const Devices& devices);

  /// Each of these returns the proof, in words.
  std::optional<std::string> between(const Mac& bmc, const Mac& gateway) const;
  std::optional<std::string> in(const Unit& unit) const;

 private:
  /// Each BMC and gateway that only name each other, both ways round.
  std::map<Mac, Mac> partners_;
  std::map<Mac, Mac> gateway_of_rnic_;
};

}  // namespace gcipu
