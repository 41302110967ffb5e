#pragma once

#include "daemon/model/machines/lookup.hpp"

namespace gcipu {

/// Finds the parts that a pin or an address puts in one unit, though one of them has shown that it
/// is another machine's. Switching such a unit's power would cut that other machine.
class Mismatches {
 public:
  /// A board that has been swapped leaves a silent part behind, whose word no longer holds.
  enum class Witnesses { that_answer, all };

  explicit Mismatches(const Devices& devices);

  /// Each of these returns the proof, in words.
  std::optional<std::string> between(const Mac& bmc, const Mac& gateway,
                                     Witnesses witnesses = {}) const;
  std::optional<std::string> in(const Unit& unit, Witnesses witnesses = {}) const;

 private:
  bool speaks_against(const Mac* witness, const Mac& expected, Witnesses witnesses) const;

  const Devices& devices_;
  /// Each BMC and gateway that only name each other, both ways round.
  std::map<Mac, Mac> partners_;
  std::map<Mac, Mac> gateway_of_rnic_;
};

}  // namespace gcipu
