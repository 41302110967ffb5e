#pragma once

#include "ctl/base/terminal/command_line.hpp"

namespace gcipu {

Tool direct_attach_setup();

}  // namespace gcipu
