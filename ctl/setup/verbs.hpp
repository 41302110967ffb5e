#pragma once

#include "ctl/terminal/command_line.hpp"

namespace gcipu {

Tool direct_attach_setup();

}  // namespace gcipu
