#include "daemon/service/report.hpp"

#include <algorithm>

#include "common/text.hpp"

namespace gcipu {

std::string Report::summary() const {
  const auto count = [this](UnitState wanted) {
    return static_cast<size_t>(std::ranges::count(units, wanted, &UnitStatus::state));
  };
  const size_t disabled = count(UnitState::disabled);
  std::string text = fmt::format("{} of {} ready", count(UnitState::ready),
                                 counted(units.size() - disabled, "machine"));
  if (disabled > 0) text += fmt::format(", {} disabled", disabled);
  return text;
}

}  // namespace gcipu
