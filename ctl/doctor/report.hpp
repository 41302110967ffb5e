#pragma once

#include <string>

#include "ctl/client/client.hpp"
#include "ctl/doctor/checks.hpp"

namespace gcipu {

/// A .tar.gz for support. It holds neither the credentials nor the state, and any password that has
/// strayed into another file is blotted out.
void write_report(const std::string& path, const std::string& settings_path, const Facts& facts,
                  const Findings& findings, Client& client);

}  // namespace gcipu
