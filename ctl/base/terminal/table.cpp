#include "ctl/base/terminal/table.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "common/text/text.hpp"

namespace gcipu {

Table::Table(const std::vector<std::string>& headings) {
  if (headings.empty()) return;
  auto& row = rows_.emplace_back();
  for (const std::string& heading : headings) row.push_back({heading, Tone::faint});
}

std::string Table::str() const {
  std::vector<size_t> widths;
  for (const auto& row : rows_) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], count_characters(row[i].text));
  }
  if (widths.empty()) return {};
  const auto width_with = [&](size_t gap) {
    return std::accumulate(widths.begin(), widths.end(), gap * (widths.size() - 1));
  };
  const size_t gap = width_with(2) <= line_width ? 2 : 1;
  while (width_with(gap) > line_width) --*std::ranges::max_element(widths);

  std::string text;
  for (const auto& row : rows_) {
    // Padding is written only before a cell, so that no line ends in spaces.
    size_t padding = 0;
    for (size_t i = 0; i < row.size(); ++i) {
      std::string cell = row[i].text;
      if (count_characters(cell) > widths[i])
        cell = std::string(first_characters(cell, widths[i] - 1)) + "~";
      if (!cell.empty())
        text += std::string(std::exchange(padding, 0), ' ') + paint(cell, row[i].tone);
      padding += widths[i] - count_characters(cell) + gap;
    }
    text += '\n';
  }
  return text;
}

}  // namespace gcipu
