#include "daemon/service/write_marker.hpp"

#include <fcntl.h>

#include <algorithm>

#include "common/fd.hpp"

namespace gcipu {

void WriteMarker::follow(const State& state) {
  const bool is_wanted = std::ranges::any_of(
      state.devices, [](const auto& entry) { return entry.second.is_being_written; });
  if (is_there_ == is_wanted) return;
  if (!is_wanted) unlink(path_.c_str());
  is_there_ = is_wanted && Fd(open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0644));
}

}  // namespace gcipu
