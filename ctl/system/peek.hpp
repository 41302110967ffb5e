#pragma once

#include <string>
#include <string_view>
#include <vector>

// For looking at the host, where what is missing or unreadable is simply not there.
namespace gcipu {

/// Trimmed.
std::string peek(const std::string& path);
bool exists(const std::string& path);
/// In natural order.
std::vector<std::string> names_in(const std::string& folder);

std::vector<std::string> lines_of(std::string_view text);
/// Split at white space.
std::vector<std::string> words_in(std::string_view text);

}  // namespace gcipu
