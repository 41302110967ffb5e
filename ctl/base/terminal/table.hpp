#pragma once

#include <vector>

#include "ctl/base/terminal/style.hpp"

namespace gcipu {

struct Cell {
  Cell(std::string content = {}, Tone colour = Tone::plain)
      : text(std::move(content)), tone(colour) {}

  std::string text;
  Tone tone;
};

/// Text in columns. If it is too wide for the line, the gaps narrow, and then the widest column is
/// cut.
class Table {
 public:
  /// With no headings, there is no heading row.
  explicit Table(const std::vector<std::string>& headings = {});

  void add(std::vector<Cell> row) { rows_.push_back(std::move(row)); }
  /// Adds a row just below the headings, since a rack's units are numbered from the bottom.
  void add_on_top(std::vector<Cell> row) { rows_.insert(rows_.begin() + 1, std::move(row)); }
  std::string str() const;

 private:
  std::vector<std::vector<Cell>> rows_;
};

}  // namespace gcipu
