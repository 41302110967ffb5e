#pragma once

#include <map>
#include <string>

#include "common/api/methods.hpp"
#include "ctl/base/client/status.hpp"
#include "ctl/base/terminal/table.hpp"

// The daemon's replies as text for people.
namespace gcipu {

/// A switched pod is summed up by racks, unless `in_full` asks for every unit, port and warning.
std::string status_view(const api::Status& status, bool in_full = false);
std::string racks_view(const std::vector<api::Unit>& units);
/// The last line of work on many machines, such as "Done on 15 of 16 machines. Failed: 3."
std::string summary_of(std::string_view done, const std::vector<api::Unit>& units,
                       std::vector<int> failed);
std::string rack_view(const std::vector<api::Unit>& units);
std::string forwarding_view(const api::Forwarding& forwarding);
std::string warnings_view(const std::vector<api::Warning>& warnings);
std::string cards_view(const std::vector<api::Card>& cards);
std::string partitions_view(const std::vector<api::Partition>& partitions);
/// One line that names the units which are out of service. It is empty if none is.
std::string outages_view(const std::vector<api::Unit>& units);
std::string unit_view(const api::UnitDetails& details);
std::string leases_view(const api::ListLeases::Reply& reply);
std::string event_view(const api::Event& event);
std::string sensors_view(const api::ListSensors::Reply& reply);
std::string ipus_view(const api::ListIpus::Reply& reply);
std::string report_view(const api::GetReport::Reply& report, bool by_user);
std::string report_csv(const api::GetReport::Reply& report, bool by_user);
/// Each cell stays text in a spreadsheet.
std::string csv_line(const std::vector<std::string>& cells);
std::string history_view(const std::vector<api::PastEvent>& events);
/// One line, as Nagios takes it from a plugin.
std::string check_view(const api::CheckPod::Reply& reply);

/// A field of a reply as text that is safe for a terminal, or "-" if it is unknown.
std::string shown(const std::string& text);

template <typename T>
std::string shown(const T& value) {
  if constexpr (NamedEnum<T>) {
    return name_of(value);
  } else {
    return fmt::format("{}", value);
  }
}

template <typename T>
std::string shown(const std::optional<T>& value) {
  return value ? shown(*value) : "-";
}

inline Cell cell_of(const Cell& cell) { return cell; }
Cell cell_of(const auto& value) { return {shown(value)}; }

/// A row of a table, from cells and from any values that shown() takes.
std::vector<Cell> row_of(const auto&... values) { return {cell_of(values)...}; }

Tone tone_of_state(std::string_view name);

/// The state of a pod, unit, part, link or lease, in its colour.
template <typename State>
Cell state_cell(const State& state) {
  return {shown(state), tone_of_state(shown(state))};
}

/// Says what holds a unit back, such as "no BMC yet, gateway booting". It is empty if nothing does.
std::string lacking(const api::Unit& unit);

/// A line for each unit that lacks something. In a switched pod, units that lack the same share
/// one.
std::vector<std::string> lacks_of(const api::Status& status);

/// Completes the sentence "check ...", for a unit that lacks something.
std::string cable_to_check(const api::Unit& unit, const api::Status& status);

class UnitProgress {
 public:
  /// Returns a line for each unit that has changed since the last call. A switched pod has too many
  /// for that, so there it is a line that counts the parts.
  std::vector<std::string> changes(const api::Status& status);

 private:
  std::map<int, std::string> lines_;
};

}  // namespace gcipu
