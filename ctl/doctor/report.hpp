#pragma once

#include <string>

#include "ctl/client/client.hpp"
#include "ctl/doctor/checks.hpp"

namespace gcipu {

/// Writes a .tar.gz for support. It holds neither the credentials nor the state, and any password
/// that has strayed into another file is hidden.
void write_report(const std::string& path, const Facts& facts, const Findings& findings,
                  Client& client);

}  // namespace gcipu
