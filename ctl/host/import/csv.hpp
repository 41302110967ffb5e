#pragma once

#include "ctl/host/import/inventory.hpp"

// Cuts a CSV into cells. Boost's tokenizer takes a quote anywhere in a cell for the start of a
// quotation, and so would join the rows between two inch marks.
namespace gcipu {

using Cells = std::vector<std::string>;

struct CsvRow {
  SourceLine line;
  /// A quoted cell may hold line breaks, so this can span lines.
  std::string_view text;
  Cells cells;
  /// Why the row cannot be read, if it cannot.
  std::string fault;
};

class CsvReader {
 public:
  CsvReader(std::string path, std::string_view text) : line_{std::move(path)}, rest_(text) {}

  bool has_ended() const { return rest_.empty(); }
  std::string_view next_line() const { return rest_.substr(0, rest_.find('\n')); }
  const SourceLine& skip_line();
  CsvRow next(char separator);

 private:
  SourceLine line_;
  std::string_view rest_;
};

}  // namespace gcipu
