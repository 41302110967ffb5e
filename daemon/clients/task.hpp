#pragma once

// Boost 1.81 uses std::exchange here without including its header.
// clang-format off
#include <boost/asio/awaitable.hpp>
// clang-format on

namespace gcipu {

template <typename T = void>
using Task = boost::asio::awaitable<T>;

/// Give this to co_spawn(). Anything that a task lets out is a bug, and ends the daemon.
inline void rethrow_any(const std::exception_ptr& bug) {
  if (bug) std::rethrow_exception(bug);
}

}  // namespace gcipu
