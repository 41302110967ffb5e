#include "ctl/vipu/tables.hpp"

#include "common/base/containers.hpp"
#include "common/files/peek.hpp"
#include "common/text/text.hpp"

namespace gcipu {
namespace {

/// A horizontal rule has no cells, and nor has a line without a bar.
Words cells_of(std::string_view line) {
  line = trim(line);
  if (line.find('|') == std::string_view::npos ||
      line.find_first_not_of("-+=| ") == std::string_view::npos)
    return {};
  Words cells;
  for (const std::string& cell : split(line, '|')) cells.emplace_back(trim(cell));
  return cells;
}

}  // namespace

std::optional<std::vector<Row>> read_table(std::string_view text, const Words& headings) {
  Words columns;
  std::vector<Row> rows;
  for (const std::string& line : lines_of(text)) {
    if (columns.empty()) {
      columns = cells_of(lower_case(line));
      const auto is_there = [&](const std::string& heading) { return contains(columns, heading); };
      if (!std::ranges::all_of(headings, is_there)) columns.clear();
      continue;
    }
    const auto cells = cells_of(line);
    if (cells.empty()) continue;
    if (cells.size() != columns.size()) return std::nullopt;
    Row& row = rows.emplace_back();
    for (size_t i = 0; i < cells.size(); ++i) row[columns[i]] = cells[i];
  }
  return columns.empty() ? std::nullopt : std::optional(rows);
}

std::vector<Row> read_named_rows(const Printout& printout, const std::string& kind,
                                 const Words& headings) {
  const std::string text = lower_case(trim(printout.finished.out));
  if (text.empty() || (text.starts_with("no ") && text.find('\n') == std::string::npos)) return {};
  auto rows = read_table(printout.finished.out, headings);
  if (!rows) printout.reject("this is not the table that was expected");
  for (Row& row : *rows) {
    // The column that names a thing is headed by its kind, or else by "name" or "id".
    for (const std::string& heading : {kind, kind + " id", std::string("id")}) {
      if (row.contains(heading)) row.try_emplace("name", row[heading]);
    }
    if (!row.contains("name")) printout.reject("no column names the " + kind);
  }
  return *rows;
}

Row read_pairs(std::string_view text) {
  Row pairs;
  for (const std::string& line : lines_of(text)) {
    auto cells = cells_of(line);
    std::erase(cells, "");
    // The first value wins, since a second table may follow with the same keys.
    if (cells.size() == 2) pairs.try_emplace(lower_case(cells[0]), cells[1]);
  }
  return pairs;
}

}  // namespace gcipu
