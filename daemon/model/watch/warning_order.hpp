#pragma once

#include "daemon/model/report.hpp"

namespace gcipu {

/// Hides each of a report's warnings that another explains, and puts the rest into its status,
/// worst first.
void show_warnings(Report& report);

}  // namespace gcipu
