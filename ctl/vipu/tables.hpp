#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// What vipu-admin prints. The order of its columns varies, so they are read by their headings.
namespace gcipu {

/// By heading, in lower case.
using Row = std::map<std::string, std::string>;

/// The rows under the first line that has all of `headings`. Nothing if there is no such line, or
/// if a row does not fit it.
std::optional<std::vector<Row>> read_table(std::string_view text,
                                           const std::vector<std::string>& headings);

/// Lines of "key | value".
Row read_pairs(std::string_view text);

}  // namespace gcipu
