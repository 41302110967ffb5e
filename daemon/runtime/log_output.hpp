#pragma once

#include "daemon/model/event.hpp"

namespace gcipu {

/// To the journal, with fields, when standard error leads there. Otherwise to standard error.
void write_to_log(const Event& event);

}  // namespace gcipu
