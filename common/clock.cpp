#include "common/clock.hpp"

#include <fmt/chrono.h>

#include <ctime>

namespace gcipu {

std::string timestamp() { return fmt::format("{:%FT%T}Z", fmt::gmtime(std::time(nullptr))); }

}  // namespace gcipu
