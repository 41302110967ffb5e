#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/net/address.hpp"

namespace gcipu {

/// Things known to belong together: at most one each of number, link, BMC and gateway.
struct Group {
  std::optional<int> number;
  std::optional<std::string> link;
  std::optional<Mac> bmc;
  std::optional<Mac> gateway;
};

/// Joins groups, and refuses any join that would give one two of a kind. So when facts are fed in
/// from the strongest down, a weaker one can never undo a stronger.
class Groups {
 public:
  /// Says that all the things named in `fact` belong together. Returns whether that now holds.
  bool join(const Group& fact);
  /// The whole group of the one thing that `thing` names.
  Group of(const Group& thing) const;

 private:
  std::vector<Group> groups_;
};

}  // namespace gcipu
