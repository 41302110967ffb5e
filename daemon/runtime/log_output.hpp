#pragma once

#include "daemon/model/event.hpp"

namespace gcipu {

/// Writes to the journal, with fields, if standard error leads there, and else to standard error.
void write_to_log(const Event& event);

}  // namespace gcipu
