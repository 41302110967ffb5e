#pragma once

#include <string>

#include "common/address.hpp"

namespace gcipu {

/// Whether `target` answers an ICMP echo of `packet_bytes`, sent on `link` alone. One that is
/// larger than the link's MTU goes in fragments. Throws CannotCheck if this user may not send one.
bool answers_echo(const std::string& link, const std::string& control_path, Ipv4 target,
                  int packet_bytes);

}  // namespace gcipu
