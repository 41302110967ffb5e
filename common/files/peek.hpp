#pragma once

#include <string>
#include <string_view>
#include <vector>

// These look at the host. They never fail: what is missing or unreadable counts as empty.
namespace gcipu {

/// A file's content, without white space at either end.
std::string peek(const std::string& path);
bool exists(const std::string& path);
std::string environment(const char* name, const char* if_unset = "");
/// This host's name, without its domain.
std::string short_host_name();
/// The names in a folder, in natural order.
std::vector<std::string> names_in(const std::string& folder);

std::vector<std::string> lines_of(std::string_view text);
/// Splits text at white space.
std::vector<std::string> words_in(std::string_view text);

}  // namespace gcipu
