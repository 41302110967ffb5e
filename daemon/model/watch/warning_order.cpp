#include "daemon/model/watch/warning_order.hpp"

namespace gcipu {
namespace {

using WarningsByRow = std::multimap<const WarningRow*, const Warning*>;

/// A cause that is hidden itself explains nothing. A machine beyond a broken chain is silent on the
/// management link, and that says nothing of its RNIC.
bool is_explained(const Warning& warning, const WarningsByRow& all) {
  return std::ranges::any_of(warning.row->traits.causes, [&](const WarningRow* row) {
    const auto [first, last] = all.equal_range(row);
    return std::any_of(first, last, [&](const auto& cause) {
      return cause.second->covers(warning) && !is_explained(*cause.second, all);
    });
  });
}

}  // namespace

void show_warnings(Report& report) {
  const Warnings found = std::exchange(report.warnings, {});
  WarningsByRow by_row;
  for (const Warning& warning : found) by_row.emplace(warning.row, &warning);
  for (const Warning& warning : found)
    (is_explained(warning, by_row) ? report.hidden : report.warnings).push_back(warning);
  std::ranges::stable_sort(report.warnings, std::greater{},
                           [](const Warning& warning) { return warning.row->traits.severity; });

  report.status.warnings = transformed(report.warnings, [&](const Warning& warning) {
    const Subject& about = warning.subject;
    const api::Unit* unit = report.unit_of({.mac = about.mac, .unit = about.unit});
    return api::Warning{warning.row->code,
                        warning.message,
                        warning.fix,
                        unit != nullptr ? std::optional(unit->unit) : std::nullopt,
                        about.mac,
                        warning.row->traits.severity,
                        warning.row->traits.action};
  });
}

}  // namespace gcipu
