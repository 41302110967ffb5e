#pragma once

#include <functional>
#include <future>
#include <vector>

namespace gcipu {

/// Calls `work` with each index below `count`, all at once, and waits for every call. It then
/// throws the first failure, if there was one.
inline void in_parallel(size_t count, const std::function<void(size_t)>& work) {
  std::vector<std::future<void>> calls;
  calls.reserve(count);
  for (size_t i = 0; i < count; ++i) calls.push_back(std::async(std::launch::async, work, i));
  for (auto& call : calls) call.get();
}

}  // namespace gcipu
