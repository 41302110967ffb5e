#include "daemon/service/report.hpp"

#include <algorithm>

#include "common/text.hpp"

namespace gcipu {

std::string Report::summary() const {
  const auto count = [this](UnitState wanted) {
    return static_cast<size_t>(std::ranges::count(units, wanted, &UnitStatus::state));
  };
  return readiness(count(UnitState::ready), count(UnitState::disabled), units.size());
}

}  // namespace gcipu
