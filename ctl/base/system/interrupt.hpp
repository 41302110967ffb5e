#pragma once

#include "common/base/error.hpp"

// Ctrl-C, a hang-up and SIGTERM end a tool at a point of its choosing, so that it can tidy up.
namespace gcipu {

class Interrupted : public Error {
 public:
  Interrupted() : Error("interrupted", "run the same command again to go on") {}
};

void catch_interrupts();
/// Call this before tidying up, which must finish.
void ignore_interrupts();
/// Call this before work that a lost connection must not leave half done.
void outlive_terminal();
/// Moves this process out of its login session, if logind kills that at a logout. Throws Error if
/// it cannot.
void outlive_logout();
bool is_interrupted();
/// Throws Interrupted if a signal has come.
void check_interrupt();

}  // namespace gcipu
