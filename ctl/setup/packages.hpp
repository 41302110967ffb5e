#pragma once

#include "ctl/setup/session.hpp"

namespace gcipu {

/// Offers to install the packages of the programs that are missing. Throws Error if any stays so.
void require_programs(Session& session, Words programs);

}  // namespace gcipu
