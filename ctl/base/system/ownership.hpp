#pragma once

#include <string>

#include "ctl/base/system/account.hpp"

namespace gcipu {

/// Throws Error unless only root and `owner` can change what is in `folder`, or where its path and
/// its links lead. The subfolder `open_folder` holds no code, and is not checked.
void require_sole_control(const std::string& folder, const Account& owner,
                          const std::string& open_folder);

}  // namespace gcipu
