#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>

#include "common/fd.hpp"

namespace gcipu {

/// The whole of a regular file, or nothing if it does not exist. Other failures throw.
std::optional<std::string> read_file(const std::string& path, size_t max_bytes);

/// Takes flock(2) on a folder. The result is empty if another process holds the lock.
Fd try_lock_folder(const std::string& path);

enum class KeepOld { no, as_bak };

/// Replaces a file so that a power cut leaves either the old or the new one, whole.
void write_file_durably(const std::string& path, std::string_view content, mode_t mode,
                        KeepOld keep = KeepOld::no);

/// Renames a file to PATH.SUFFIX, or PATH.SUFFIX.2 and so on, and returns the new name.
std::string set_aside(const std::string& path, std::string_view suffix);

}  // namespace gcipu
