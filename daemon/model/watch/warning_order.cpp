#include "daemon/model/watch/warning_order.hpp"

namespace gcipu {
namespace {

/// Each warning is under its row, with each unit that it may cover, so that a power cut does not
/// compare every warning with every other. One that may cover any is under no unit.
using Causes = std::multimap<std::pair<const WarningRow*, std::optional<int>>, const Warning*>;

Causes index_causes(const Warnings& warnings) {
  Causes causes;
  for (const Warning& one : warnings) {
    causes.insert({{one.row, one.subject.link.empty() ? one.subject.unit : std::nullopt}, &one});
    for (const int unit : one.units) causes.insert({{one.row, unit}, &one});
  }
  return causes;
}

/// A cause that is hidden itself explains nothing. A machine beyond a broken chain is silent on the
/// management link, and that says nothing of its RNIC.
bool is_explained(const Warning& warning, const Causes& all) {
  const auto has_cause = [&](const WarningRow* row, std::optional<int> unit) {
    const auto [first, last] = all.equal_range({row, unit});
    return std::any_of(first, last, [&](const auto& cause) {
      return cause.second->covers(warning) && !is_explained(*cause.second, all);
    });
  };
  return std::ranges::any_of(warning.row->traits.causes, [&](const WarningRow* row) {
    return row != nullptr && (has_cause(row, warning.subject.unit) || has_cause(row, {}));
  });
}

}  // namespace

void show_warnings(Report& report) {
  const Warnings found = std::exchange(report.warnings, {});
  const Causes causes = index_causes(found);
  for (const Warning& warning : found)
    (is_explained(warning, causes) ? report.hidden : report.warnings).push_back(warning);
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
