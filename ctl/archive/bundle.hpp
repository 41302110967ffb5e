#pragma once

#include <map>
#include <string>

// A .tar.gz of files that are small enough to hold in memory.
namespace gcipu {

/// Each file's content, under its path within the archive's one folder.
using Bundle = std::map<std::string, std::string>;

/// Writes a new archive that only its owner can read. Throws Error if `path` exists.
void write_bundle(const std::string& path, const std::string& folder, const Bundle& files);

/// Takes only what is in `folder`. Throws Error if the archive is damaged or too large.
Bundle read_bundle(const std::string& path, const std::string& folder);

}  // namespace gcipu
