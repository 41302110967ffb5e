// The status of a switched pod, which must fit a screen whatever its size.

#include "common/base/containers.hpp"
#include "common/settings/racks.hpp"
#include "ctl/base/views/views.hpp"

namespace gcipu {
namespace {

/// One mark for each api::UnitState, so that the grid reads without colour too.
Cell mark_for(api::UnitState state) {
  constexpr std::string_view marks = "?.!o-wW";
  const auto index = static_cast<size_t>(state);
  return {index < marks.size() ? std::string(1, marks[index]) : "*", state_cell(state).tone};
}

std::vector<Cell> rack_row(int rack, const std::vector<api::Unit>& units) {
  std::vector<Cell> row(slots_per_rack + 1);
  row.front() = {shown(rack), Tone::strong};
  for (const api::Unit& unit : units)
    row.at(static_cast<size_t>(slot_of(unit.unit))) = mark_for(unit.state);
  row.emplace_back(as_ranges(transformed(units, &api::Unit::unit)));
  return row;
}

std::string legend(const std::vector<api::Unit>& units) {
  std::vector<std::string> entries;
  for (const auto& [state, name] : enumerators<api::UnitState>) {
    if (const auto count = std::ranges::count(units, state, &api::Unit::state); count > 0)
      entries.push_back(fmt::format("{} {} ({})", mark_for(state).text, name, count));
  }
  return paint(join(entries, "   "), Tone::faint) + "\n";
}

}  // namespace

std::string racks_view(const std::vector<api::Unit>& units) {
  // Beyond this many racks, those with nothing wrong share one line.
  constexpr size_t most_racks = 8;
  std::map<int, std::vector<api::Unit>> racks;
  for (const api::Unit& unit : units) racks[rack_of(unit.unit)].push_back(unit);

  std::vector<std::string> headings{"RACK"};
  for (int slot = 1; slot <= slots_per_rack; ++slot) headings.push_back(shown(slot));
  headings.emplace_back("UNITS");
  Table grid(headings);
  std::vector<int> whole;
  std::vector<int> out_of_reach;
  for (const auto& [rack, its_units] : racks) {
    const auto ready = std::ranges::count(its_units, api::UnitState::ready, &api::Unit::state);
    if (racks.size() > most_racks && ready == std::ssize(its_units)) {
      whole.push_back(rack);
    } else {
      grid.add(rack_row(rack, its_units));
    }
    if (!its_units.front().rnic.reachable) out_of_reach.push_back(rack);
  }
  std::string text = whole.size() < racks.size() ? grid.str() + legend(units) : "";
  if (!whole.empty())
    text += wrap("", "Every machine is ready in the racks " + as_ranges(whole) + ".");
  if (out_of_reach.empty()) return text;
  return text + wrap("", fmt::format("This host does not reach the RNICs of rack{} {}, which is "
                                     "normal without a spine switch.",
                                     out_of_reach.size() > 1 ? "s" : "", as_ranges(out_of_reach)));
}

std::string summary_of(std::string_view done, const std::vector<api::Unit>& units,
                       std::vector<int> failed) {
  std::ranges::sort(failed);
  failed.erase(std::unique(failed.begin(), failed.end()), failed.end());
  const std::string text = fmt::format("{} on {} of {}.", done, units.size() - failed.size(),
                                       counted(units.size(), "machine"));
  return failed.empty() ? text : fmt::format("{} Failed: {}.", text, as_ranges(failed));
}

}  // namespace gcipu
