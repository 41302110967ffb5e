// Reads a CSV of the machines' rear labels, as a spreadsheet saves it.

#include <boost/tokenizer.hpp>

#include "common/containers.hpp"
#include "common/text.hpp"
#include "ctl/import/inventory.hpp"

namespace gcipu {
namespace {

using Cells = std::vector<std::string>;

constexpr const char* heading_fix =
    "head the columns unit, or rack and slot, and any of serial, bmc_mac, gateway_mac and rnic_mac";

/// A quoted cell may hold line breaks, so a row can span lines.
std::vector<SourceLine> rows_in(const std::string& path, const std::string& text) {
  std::vector<SourceLine> rows;
  bool is_quoting = false;
  int number = 0;
  for (const std::string& line : split(text, '\n')) {
    ++number;
    if (!is_quoting) rows.push_back({path, number});
    rows.back().text += (is_quoting ? " " : "") + line;
    is_quoting ^= std::ranges::count(line, '"') % 2 == 1;
  }
  if (is_quoting) rows.back().fail("a quotation starts here, and is never closed");
  return rows;
}

Cells cells_in(const std::string& row, char separator) {
  using Format = boost::escaped_list_separator<char>;
  Cells cells;
  for (const std::string& cell : boost::tokenizer<Format>(row, Format("", {separator}, "\""))) {
    // A leading = or ' is how people make a spreadsheet keep a cell as text.
    const std::string_view text = trim(cell);
    cells.emplace_back(text.substr(text.starts_with('=') || text.starts_with('\'') ? 1 : 0));
  }
  return cells;
}

/// Returns our name for a heading such as "BMC MAC address", or an empty string.
std::string column_named(const std::string& heading) {
  static const std::map<std::string, std::string> columns{
      {"unit", "unit"},         {"rack", "rack"},       {"slot", "slot"},
      {"serial", "serial"},     {"bmcmac", "bmc_mac"},  {"gatewaymac", "gateway_mac"},
      {"gwmac", "gateway_mac"}, {"rnicmac", "rnic_mac"}};
  std::string word = lower_case(heading);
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

  bool has(const char* column) const { return contains(columns, column); }
};

/// The separator depends on the spreadsheet's language.
std::optional<Heading> read_heading(const SourceLine& row, Inventory& found) {
  for (const char separator : {',', ';', '\t'}) {
    const Cells cells = cells_in(row.text, separator);
    const Heading heading{separator, transformed(cells, column_named)};
    if (std::ranges::count(heading.columns, "") + 2 > std::ssize(cells)) continue;
    if (!heading.has("unit") && !heading.has("slot"))
      row.fail("no column says which unit a row is", heading_fix);
    for (size_t i = 0; i < cells.size(); ++i) {
      const std::string& column = heading.columns[i];
      if (!column.empty() && std::ranges::count(heading.columns, column) > 1)
        row.fail(fmt::format("two columns give the {}", column), "remove one");
      if (column.empty() && !cells[i].empty())
        found.unused.push_back(
            {{row.file, row.number, cells[i]}, "this column is not one of ours"});
    }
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

}  // namespace

Inventory read_labels_csv(const std::string& path, const std::string& text) {
  Inventory found;
  std::optional<Heading> heading;
  for (const SourceLine& line : rows_in(path, text)) {
    if (line.text.find_first_not_of(",;\t \"") == std::string::npos) continue;
    if (line.text.starts_with("sep=")) continue;
    if (line.text.starts_with('#') && !is_formula_error(line.text)) {
      found.unused.push_back({line, "it is a comment"});
      continue;
    }
    if (!heading) {
      heading = read_heading(line, found);
      if (!heading) found.unused.push_back({line, "it is above the headings"});
      continue;
    }
    Cells cells = cells_in(line.text, heading->separator);
    while (!cells.empty() && cells.back().empty()) cells.pop_back();
    if (cells.size() > heading->columns.size())
      line.fail("this row has more cells than there are headings");
    cells.resize(heading->columns.size());
    LabelRow row{line};
    for (size_t i = 0; i < cells.size(); ++i) row.cells[heading->columns[i]] = cells[i];
    row.cells.erase("");
    if (std::ranges::all_of(row.cells, [](const auto& cell) { return cell.second.empty(); })) {
      found.unused.push_back({line, "it names no machine"});
    } else {
      found.labels.push_back({line, row.pin()});
    }
  }
  if (!heading)
    throw Error(ErrorKind::bad_settings, printable(path, 400) + " has no headings that we know",
                heading_fix);
  return found;
}

}  // namespace gcipu
