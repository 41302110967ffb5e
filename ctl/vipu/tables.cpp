#include "ctl/vipu/tables.hpp"

#include <algorithm>

#include "common/containers.hpp"
#include "common/text.hpp"
#include "ctl/system/peek.hpp"

namespace gcipu {
namespace {

/// A horizontal rule has no cells, and nor has a line without a bar.
std::vector<std::string> cells_of(std::string_view line) {
  line = trim(line);
  if (line.find('|') == std::string_view::npos ||
      line.find_first_not_of("-+=| ") == std::string_view::npos)
    return {};
  std::vector<std::string> cells;
  for (const std::string& cell : split(line, '|')) cells.emplace_back(trim(cell));
  return cells;
}

}  // namespace

std::optional<std::vector<Row>> read_table(std::string_view text,
                                           const std::vector<std::string>& headings) {
  std::vector<std::string> columns;
  std::vector<Row> rows;
  for (const std::string& line : lines_of(text)) {
    if (columns.empty()) {
      columns = cells_of(lower_case(line));
      if (!std::ranges::all_of(headings,
                               [&](const std::string& h) { return contains(columns, h); }))
        columns.clear();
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

Row read_pairs(std::string_view text) {
  Row pairs;
  for (const std::string& line : lines_of(text)) {
    auto cells = cells_of(line);
    std::erase(cells, "");
    // A second table may follow, and have the same keys.
    if (cells.size() == 2) pairs.try_emplace(lower_case(cells[0]), cells[1]);
  }
  return pairs;
}

}  // namespace gcipu
