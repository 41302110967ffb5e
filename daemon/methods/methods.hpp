#pragma once

#include "daemon/control/method_table.hpp"
#include "daemon/driver/driver.hpp"

namespace gcipu {

/// Adds a handler for each method of common/api/methods.hpp.
void add_methods(MethodTable& table, Driver& driver);
void add_survey_methods(MethodTable& table, Driver& driver);

}  // namespace gcipu
