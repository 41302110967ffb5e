#pragma once

#include <string>
#include <vector>

#include "ctl/terminal/style.hpp"

namespace gcipu {

struct Cell {
  std::string text;
  Tone tone = Tone::plain;
};

/// Text in columns. If it is too wide for the line, the gaps narrow, and then the widest column is
/// cut.
class Table {
 public:
  /// With no headings, there is no heading row.
  explicit Table(const std::vector<std::string>& headings = {});

  void add(std::vector<Cell> row) { rows_.push_back(std::move(row)); }
  std::string str() const;

 private:
  std::vector<std::vector<Cell>> rows_;
};

}  // namespace gcipu
