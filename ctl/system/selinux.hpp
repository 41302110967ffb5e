#pragma once

#include <string>

namespace gcipu {

bool has_selinux();

/// Gives a file or a folder the label that the policy wants for its path, if SELinux is on.
void restore_label(const std::string& path);

}  // namespace gcipu
