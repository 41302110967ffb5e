#pragma once

#include <string>

#include "daemon/runtime/loop.hpp"

namespace gcipu {

/// Ties the tools' sockets to links, as Linux 5.7 lets any user do. See
/// common/net/link_binding.hpp.
class LinkBinder {
 public:
  LinkBinder(Loop& loop, const std::string& control_path);
  ~LinkBinder();

 private:
  std::string path_;
  Descriptor socket_;
};

}  // namespace gcipu
