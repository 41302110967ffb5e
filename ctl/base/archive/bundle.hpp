#pragma once

#include <cstddef>
#include <map>
#include <string>

// A .tar.gz of files that are small enough to hold in memory.
namespace gcipu {

/// Each file's content, under its path within the archive's one folder.
using Bundle = std::map<std::string, std::string>;

inline constexpr size_t max_bundle_bytes = size_t{640} << 20;
inline constexpr size_t max_bundle_files = 1000;

/// Writes a new archive that only its owner can read. Throws Error if `path` exists.
void write_bundle(const std::string& path, const std::string& folder, const Bundle& files);

/// Takes only what is in `folder`. Throws Error if the archive is damaged or too large.
Bundle read_bundle(const std::string& path, const std::string& folder);

}  // namespace gcipu
