#pragma once

// Boost 1.81 uses std::exchange here without including its header.
// clang-format off
#include <boost/asio/awaitable.hpp>
// clang-format on

namespace gcipu {

template <typename T = void>
using Task = boost::asio::awaitable<T>;

}  // namespace gcipu
