#pragma once

#include "ctl/machines/release/release.hpp"

namespace gcipu {

/// Throws Error unless the file has that SHA-256, in lower-case hex.
void verify_checksum(const std::string& path, const std::string& expected);

/// Copies a tarball or a folder into `shelf`, whole or not at all.
Release unpack_release(const std::string& source, const std::string& shelf);

/// Deletes a release in such a way that a half-deleted one is never taken for a release.
void delete_release(const Release& release);

}  // namespace gcipu
