#pragma once

#include <string>

#include "ctl/system/account.hpp"

namespace gcipu {

/// Throws Error unless only root and `owner` can change what is in `folder`, or where its path and
/// its links lead. `open_folder` is one in it that holds no code, and is passed over.
void require_sole_control(const std::string& folder, const Account& owner,
                          const std::string& open_folder);

}  // namespace gcipu
