#pragma once

#include <sys/types.h>

#include <optional>
#include <vector>

#include "ctl/system/process.hpp"

namespace gcipu {

/// A session of its own has no terminal to prompt on, and gets Ctrl-C only if we pass it on.
enum class ChildSession { ours, its_own };

/// Starts a program with `streams` as its descriptors from 0 up. Returns nothing if it cannot.
std::optional<pid_t> spawn(const Command& command, std::vector<int> streams, ChildSession session);

}  // namespace gcipu
