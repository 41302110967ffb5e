#pragma once

#include "ctl/terminal/command_line.hpp"

namespace gcipu {

Tool rack_tool();

}  // namespace gcipu
