#pragma once

#include <boost/asio/async_result.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <functional>
#include <memory>

#include "daemon/discovery/task.hpp"
#include "daemon/runtime/loop.hpp"

namespace gcipu {

/// Suspends a coroutine until the callback that is given to `start` has been called, once.
inline Task<> until_called(std::function<void(Callback)> start) {
  return boost::asio::async_initiate<decltype(boost::asio::use_awaitable), void()>(
      [start = std::move(start)](auto handler) {
        start([shared = std::make_shared<decltype(handler)>(std::move(handler))] { (*shared)(); });
      },
      boost::asio::use_awaitable);
}

}  // namespace gcipu
