#pragma once

#include <string>

#include "common/fd.hpp"

namespace gcipu {

/// A non-blocking connection, or an empty Fd with errno set.
Fd connect_unix(const std::string& path);

/// Listens at `path`, open to all users. Replaces a dead socket there, and nothing else.
Fd listen_unix(const std::string& path);

}  // namespace gcipu
