#include "ctl/host/import/csv.hpp"

#include <boost/algorithm/string/replace.hpp>

#include "common/text/text.hpp"

namespace gcipu {
namespace {

constexpr size_t max_row_bytes = size_t{64} << 10;

/// The offset of the quote that closes the one at `open`. Two together stand for one.
size_t closing_quote(std::string_view text, size_t open) {
  size_t at = text.find('"', open + 1);
  while (at != std::string_view::npos && text.substr(at).starts_with("\"\""))
    at = text.find('"', at + 2);
  return at;
}

/// Removes one cell from the start of `text`, and leaves the separator or the line's end there.
std::string take_cell(std::string_view& text, char separator, std::string& fault) {
  const std::string ends{separator, '\n'};
  size_t end = text.find_first_of(ends);
  std::string cell(trim(text.substr(0, end)));
  if (cell.starts_with('"') || cell.starts_with("=\"")) {
    const size_t open = text.find('"');
    const size_t close = closing_quote(text, open);
    if (close == std::string_view::npos) {
      fault = "a quotation starts here, and is never closed";
      return {};
    }
    end = text.find_first_of(ends, close);
    cell = text.substr(open + 1, close - open - 1);
    // People put words after a closing quote, but across lines that is two stray quotes.
    const std::string_view after = trim(text.substr(close + 1, end - close - 1));
    if (!after.empty() && cell.find('\n') != std::string::npos)
      fault = "a quotation starts here, and ends in the middle of a cell on another line";
    boost::replace_all(cell, "\"\"", "\"");
    cell += after;
  }
  text.remove_prefix(std::min(end, text.size()));
  // People make a spreadsheet keep a cell as text with ="..." or a leading '.
  std::string_view plain = trim(cell);
  if (plain.starts_with("=\"") && plain.size() > 2 && plain.ends_with('"'))
    plain = plain.substr(2, plain.size() - 3);
  if (plain.starts_with('=') || plain.starts_with('\'')) plain.remove_prefix(1);
  return std::string(plain);
}

}  // namespace

const SourceLine& CsvReader::skip_line() {
  const std::string_view line = next_line();
  ++line_.number;
  line_.text = excerpt(line);
  rest_.remove_prefix(std::min(line.size() + 1, rest_.size()));
  return line_;
}

CsvRow CsvReader::next(char separator) {
  CsvRow row{{line_.file, line_.number + 1, excerpt(next_line())}};
  const std::string_view window = rest_.substr(0, max_row_bytes);
  std::string_view unread = window;
  row.cells.push_back(take_cell(unread, separator, row.fault));
  while (row.fault.empty() && unread.starts_with(separator)) {
    unread.remove_prefix(1);
    row.cells.push_back(take_cell(unread, separator, row.fault));
  }
  if (unread.empty() && window.size() < rest_.size())
    row.fault = fmt::format("the limit is {} KiB for a row", max_row_bytes >> 10);
  row.text = window.substr(0, window.size() - unread.size());
  line_.number += 1 + static_cast<int>(std::ranges::count(row.text, '\n'));
  rest_.remove_prefix(std::min(row.text.size() + 1, rest_.size()));
  return row;
}

}  // namespace gcipu
