#pragma once

#include "ctl/machines/ssh/remote.hpp"

// Reads the tables that vipu-admin prints. The order of their columns varies, so a cell is found by
// its heading.
namespace gcipu {

/// A row's cells, keyed by their headings in lower case.
using Row = std::map<std::string, std::string>;

/// The rows under the first line that has all of `headings`. Nothing if there is no such line, or
/// if a row does not fit it.
std::optional<std::vector<Row>> read_table(std::string_view text, const Words& headings);

/// Reads a list of one `kind` of thing, such as "agent", and gives each row a "name". Throws Error
/// if the list is not understood.
std::vector<Row> read_list(const Printout& printout, const std::string& kind,
                           const Words& headings);

/// Reads lines of the form "key | value".
Row read_pairs(std::string_view text);

}  // namespace gcipu
