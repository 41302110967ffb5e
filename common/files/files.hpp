#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>

#include "common/files/fd.hpp"

namespace gcipu {

/// The whole of a regular file, or nothing if it does not exist. Other failures throw.
std::optional<std::string> read_file(const std::string& path, size_t max_bytes);

/// Adds to the end of a file, on a new line, and waits until that is on disk.
void append_lines_durably(const std::string& path, std::string_view lines, mode_t mode);

/// Replaces a file so that a power cut leaves either the old or the new one, whole.
void write_file_durably(const std::string& path, std::string_view content, mode_t mode);

/// Does the same to a file that exists. At every instant it has its present owner, group and mode.
void rewrite_file_durably(const std::string& path, std::string_view content);

/// Does nothing if the file is not there.
void remove_file_durably(const std::string& path);

/// Renames a file to PATH.SUFFIX, or PATH.SUFFIX.2 and so on, and returns the new name.
std::string set_aside(const std::string& path, std::string_view suffix);

}  // namespace gcipu
