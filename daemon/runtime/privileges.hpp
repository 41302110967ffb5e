#pragma once

#include <string>

namespace gcipu {

/// Gives up root for good, and goes on as `user` in the admin group, with only the three network
/// capabilities. It must be called before any thread starts. Throws Error.
void become_user(const std::string& user);

}  // namespace gcipu
