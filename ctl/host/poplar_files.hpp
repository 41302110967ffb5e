#pragma once

#include <fmt/format.h>

#include "common/base/containers.hpp"
#include "common/base/names.hpp"
#include "common/files/peek.hpp"

namespace gcipu {

/// The names of the files in partition_folder.
inline std::vector<std::string> partition_files() {
  return filtered(names_in(partition_folder), [](const std::string& name) {
    return !exists(fmt::format("{}/{}/.", partition_folder, name));
  });
}

}  // namespace gcipu
