#include "common/clock.hpp"

#include <fmt/chrono.h>

namespace gcipu {

std::string timestamp(std::time_t time) { return fmt::format("{:%FT%T}Z", fmt::gmtime(time)); }

}  // namespace gcipu
