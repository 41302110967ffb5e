// Reads a CSV of the machines' rear labels, as a spreadsheet saves it.

#include "common/base/containers.hpp"
#include "common/text/text.hpp"
#include "ctl/host/import/csv.hpp"
#include "ctl/host/import/inventory.hpp"

namespace gcipu {
namespace {

constexpr const char* heading_fix =
    "head the columns unit, or rack and slot, and any of serial, bmc_mac, gateway_mac and rnic_mac";
constexpr const char* swallows_rows = "a quotation starts here, and takes in other machines' rows";
constexpr const char* quote_fix = "close it, or remove the quote";
/// A file that has no headings in this many lines is of another format.
constexpr size_t max_lines_above_heading = 100;

/// Returns our name for a heading such as "BMC MAC address", or an empty string.
std::string column_named(const std::string& heading) {
  static const std::map<std::string, std::string> columns{
      {"unit", "unit"},         {"rack", "rack"},       {"slot", "slot"},
      {"serial", "serial"},     {"bmcmac", "bmc_mac"},  {"gatewaymac", "gateway_mac"},
      {"gwmac", "gateway_mac"}, {"rnicmac", "rnic_mac"}};
  std::string word = lower_case(excerpt(heading));
  std::erase_if(word, [](char c) { return c < 'a' || c > 'z'; });
  for (const std::string_view ending : {"address", "number", "no"}) {
    if (word.ends_with(ending)) word.resize(word.size() - ending.size());
  }
  return value_or_empty(columns, word);
}

bool is_formula_error(std::string_view text) {
  constexpr std::array errors{"#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!"};
  return std::ranges::any_of(errors, [&](const char* error) { return text.starts_with(error); });
}

struct Heading {
  char separator = ',';
  /// Our name for each column. It is empty for a column that is not read.
  Cells columns;
  /// The column of the unit or else of the slot, and whether one gives the rack.
  size_t number_at = 0;
  bool has_racks = false;

  bool has(const char* column) const { return contains(columns, column); }

  /// How many lines of a row would each be a machine's, if its quotes meant nothing.
  size_t count_machines_in(std::string_view text) const {
    if (text.find('\n') == std::string_view::npos) return 0;
    return static_cast<size_t>(std::ranges::count_if(split(text, '\n'), [&](std::string line) {
      std::erase_if(line, [](char c) { return c == '"' || c == '\'' || c == '='; });
      const Cells cells = split(line, separator);
      return cells.size() > std::max<size_t>(number_at, 1) &&
             parse_integer(split(cells[number_at], '.').front());
    }));
  }
};

/// Reads the headings, if they are next. The separator depends on the spreadsheet's language.
std::optional<Heading> read_heading(CsvReader& reader, Inventory& found) {
  for (const char separator : {',', ';', '\t'}) {
    CsvReader attempt = reader;
    const CsvRow row = attempt.next(separator);
    Heading heading{separator, transformed(row.cells, column_named)};
    if (!row.fault.empty() || std::ranges::count(heading.columns, "") + 2 > std::ssize(row.cells))
      continue;
    if (!heading.has("unit") && !heading.has("slot"))
      row.line.fail("no column says which unit a row is", heading_fix);
    heading.number_at = static_cast<size_t>(
        std::ranges::find(heading.columns, heading.has("unit") ? "unit" : "slot") -
        heading.columns.begin());
    heading.has_racks = heading.has("rack");
    if (heading.count_machines_in(row.text) > 0) row.line.fail(swallows_rows, quote_fix);
    for (size_t i = 0; i < row.cells.size(); ++i) {
      const std::string& column = heading.columns[i];
      if (!column.empty() && std::ranges::count(heading.columns, column) > 1)
        row.line.fail(fmt::format("two columns give the {}", column), "remove one");
      if (column.empty() && !row.cells[i].empty())
        found.pass_over({row.line.file, row.line.number, excerpt(row.cells[i])},
                        "this column is not one of ours");
    }
    reader = attempt;
    return heading;
  }
  return std::nullopt;
}

struct LabelRow {
  const SourceLine& line;
  std::map<std::string, std::string> cells;

  std::optional<int> number(const char* column, int highest) const {
    const std::string text = value_or_empty(cells, column);
    if (text.empty()) return std::nullopt;
    // A column that has an empty cell is saved with decimal points by some programs.
    const int64_t value =
        parse_integer(text.ends_with(".0") ? text.substr(0, text.size() - 2) : text).value_or(0);
    if (value < 1 || value > highest) {
      line.fail(fmt::format("the {} is \"{}\", and must be a number from 1 to {}", column,
                            printable(text), highest));
    }
    return static_cast<int>(value);
  }

  int unit() const {
    const auto given = number("unit", max_units);
    const auto rack = number("rack", rack_of(max_units));
    const auto slot = number("slot", slots_per_rack);
    if (given && (rack.value_or(rack_of(*given)) != rack_of(*given) ||
                  slot.value_or(slot_of(*given)) != slot_of(*given))) {
      line.fail(fmt::format("unit {} is in rack {}, slot {}, and this row says otherwise", *given,
                            rack_of(*given), slot_of(*given)));
    }
    if (given) return *given;
    if (!slot || (!rack && cells.contains("rack")))
      line.fail("this row does not say which unit it is", "fill in its unit, or its rack and slot");
    return unit_at(rack.value_or(1), *slot);
  }

  /// A spreadsheet rounds a long run of digits, and drops its leading zeros.
  std::string text(const char* column) const {
    std::string cell = value_or_empty(cells, column);
    if (is_formula_error(cell))
      line.fail(fmt::format("the {} is the spreadsheet's error {}", column, printable(cell)));
    if (lower_case(cell).find("e+") != std::string::npos) {
      line.fail(fmt::format("the spreadsheet has turned the {} into the number {}", column,
                            printable(cell)),
                "format the column as text, and enter it again");
    }
    return cell;
  }

  std::optional<Mac> mac(const char* column) const {
    const std::string cell = text(column);
    return cell.empty() ? std::nullopt : std::optional(read_server_mac(line, cell));
  }

  Pin pin() const {
    Pin read{unit(), text("serial"), mac("bmc_mac"), mac("gateway_mac"), "", mac("rnic_mac")};
    if (!read.serial.empty() && !is_serial_text(read.serial)) {
      line.fail(fmt::format("\"{}\" is not a serial", printable(read.serial)),
                "write it like 8204721-0071, with a plain hyphen");
    }
    return read;
  }
};

void read_label(CsvRow row, const Heading& heading, Inventory& found) {
  const SourceLine& line = row.line;
  if (!row.fault.empty()) line.fail(row.fault, quote_fix);
  if (heading.count_machines_in(row.text) > 1) line.fail(swallows_rows, quote_fix);
  while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
  if (row.cells.size() > heading.columns.size()) {
    line.fail("this row has more cells than there are headings",
              "put double quotes around a cell that holds the separator");
  }
  if (row.cells.empty()) return;
  LabelRow label{line};
  if (heading.has_racks) label.cells["rack"] = "";
  for (size_t i = 0; i < row.cells.size(); ++i) {
    if (!heading.columns[i].empty()) label.cells[heading.columns[i]] = row.cells[i];
  }
  if (std::ranges::all_of(label.cells, [](const auto& cell) { return cell.second.empty(); }))
    return found.pass_over(line, "it names no machine");
  require_room(line, found.labels.size(), "rows");
  found.labels.push_back({line, label.pin()});
}

}  // namespace

std::optional<Inventory> read_labels_csv(const std::string& path, std::string_view text) {
  Inventory found;
  std::optional<Heading> heading;
  size_t lines_above = 0;
  for (CsvReader reader(path, text);
       !reader.has_ended() && lines_above < max_lines_above_heading;) {
    const std::string_view start = reader.next_line();
    // A first column is often headed with a lone #.
    const bool is_comment = start.starts_with('#') && !is_formula_error(start) &&
                            (heading || start.find_first_of(",;\t") != 1);
    if (start.find_first_not_of(",;\t ") == std::string_view::npos || start.starts_with("sep=")) {
      reader.skip_line();
    } else if (is_comment) {
      found.pass_over(reader.skip_line(), "it is a comment");
    } else if (heading) {
      read_label(reader.next(heading->separator), *heading, found);
    } else {
      heading = read_heading(reader, found);
      if (heading) continue;
      found.pass_over(reader.skip_line(), "it is above the headings");
      ++lines_above;
    }
  }
  return heading ? std::optional(std::move(found)) : std::nullopt;
}

}  // namespace gcipu
