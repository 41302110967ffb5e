#pragma once

#include <nlohmann/json_fwd.hpp>

namespace gcipu {

/// Keeps keys in the order written, since people read our files and replies.
using Json = nlohmann::ordered_json;

}  // namespace gcipu
