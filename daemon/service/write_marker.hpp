#pragma once

#include <string>

#include "daemon/store/state.hpp"

namespace gcipu {

/// Keeps a file named `writing` in the state's folder while firmware is being written. For as long
/// as it is there, gc-ipu-network-inhibit.service holds off a shutdown, which only root may do.
class WriteMarker {
 public:
  explicit WriteMarker(const std::string& state_dir) : path_(state_dir + "/writing") {}

  void follow(const State& state);

 private:
  std::string path_;
  std::optional<bool> is_there_;
};

}  // namespace gcipu
