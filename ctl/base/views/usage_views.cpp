// The IPUs, and the report of their use.

#include <fmt/chrono.h>

#include <boost/algorithm/string/replace.hpp>

#include "common/base/clock.hpp"
#include "ctl/base/views/views.hpp"

namespace gcipu {
namespace {

std::string figure(const std::optional<double>& value, int decimals, const char* unit = "") {
  return value ? fmt::format("{:.{}f}{}", *value, decimals, unit) : "-";
}

std::string length_of_time(int64_t seconds) {
  const auto time = static_cast<double>(seconds);
  if (seconds < 7200) return figure(time / 60, 0, " min");
  return seconds < 172800 ? figure(time / 3600, 1, " hours") : figure(time / 86400, 1, " days");
}

std::string local_minute(const std::string& time) {
  return fmt::format("{:%F %R}", fmt::localtime(parse_timestamp(time).value_or(0)));
}

}  // namespace

std::string csv_line(const std::vector<std::string>& cells) {
  const auto quoted = [](std::string cell) {
    // A spreadsheet would take these for the start of a formula.
    if (!cell.empty() && std::string_view("=+-@\t\r").find(cell.front()) != std::string_view::npos)
      cell.insert(0, "'");
    if (cell.find_first_of(",;\"\r\n") == std::string::npos) return cell;
    return '"' + boost::replace_all_copy(cell, "\"", "\"\"") + '"';
  };
  return join(transformed(cells, quoted), ",") + "\n";
}

std::string ipus_view(const api::ListIpus::Reply& reply) {
  Table table({"UNIT", "IPU", "STATE", "PARTITION", "USER", "USE", "TEMPERATURE"});
  std::string notes;
  for (const api::Ipu& ipu : reply.ipus) {
    const std::string unit = ipu.unit ? shown(ipu.unit) : "PCIe";
    table.add(row_of(unit, ipu.index, state_cell(ipu.state), ipu.partition, ipu.user,
                     figure(ipu.utilisation, 0, "%"), figure(ipu.temperature, 0, " C")));
    if (ipu.error)
      notes += wrap("", fmt::format("{}{}'s IPU {}: {}", ipu.unit ? "Unit " : "", unit, ipu.index,
                                    shown(ipu.error)));
  }
  if (!reply.listed)
    notes += wrap("",
                  "No IPU has been read. That takes V-IPU's `vipu` or Poplar's `gc-inventory`, "
                  "which the timer runs.");
  return table.str() + notes;
}

std::string report_view(const api::GetReport::Reply& report, bool by_user) {
  std::string text =
      wrap("", fmt::format("From {} to {}: {} observed{}.", local_minute(report.since),
                           local_minute(report.until), length_of_time(report.observed_seconds),
                           report.unobserved_seconds < 60
                               ? ""
                               : ", and " + length_of_time(report.unobserved_seconds) +
                                     " left out, when the daemon was not watching"));
  const auto has_gap = [](const api::MachineUsage& use) {
    return use.unmetered_seconds * 100 > use.observed_seconds;
  };
  const bool has_gaps = std::ranges::any_of(report.units, has_gap);
  if (by_user) {
    Table table({"USER", "IPU-HOURS", "ENERGY"});
    for (const api::UserUsage& use : report.users)
      table.add(row_of(use.user, figure(use.ipu_hours, 1),
                       use.energy_kwh > 0 ? figure(use.energy_kwh, 1, " kWh") : "-"));
    if (report.users.empty()) return text + "Nobody was seen to use an IPU.\n";
    return text + table.str() +
           (has_gaps ? "Some machines' power was unknown at times, which is left out.\n" : "");
  }
  Table table({"UNIT", "SERIAL", "AVAILABLE", "OUTAGES", "ENERGY", "IPU-HOURS"});
  for (const api::MachineUsage& use : report.units) {
    table.add(row_of(use.unit, use.serial, figure(100 * use.availability, 2, "%"), use.outages,
                     figure(use.energy_kwh, 1, has_gap(use) ? " kWh*" : " kWh"),
                     figure(use.ipu_hours, 1)));
  }
  if (report.units.empty()) return text + "No machine was seen.\n";
  return text + table.str() +
         (has_gaps ? "* Its power was unknown for over 1% of the time, which is left out.\n" : "");
}

std::string report_csv(const api::GetReport::Reply& report, bool by_user) {
  std::string text = by_user ? "user,ipu_hours,energy_kwh\n"
                             : "unit,serial,availability,outages,energy_kwh,ipu_hours,observed_"
                               "seconds,unmetered_seconds\n";
  for (const api::UserUsage& use : report.users) {
    if (by_user) text += csv_line({use.user, figure(use.ipu_hours, 4), figure(use.energy_kwh, 4)});
  }
  for (const api::MachineUsage& use : report.units) {
    if (by_user) break;
    text += csv_line({shown(use.unit), use.serial.value_or(""), figure(use.availability, 6),
                      shown(use.outages), use.energy_kwh ? figure(use.energy_kwh, 4) : "",
                      figure(use.ipu_hours, 4), shown(use.observed_seconds),
                      shown(use.unmetered_seconds)});
  }
  return text;
}

}  // namespace gcipu
