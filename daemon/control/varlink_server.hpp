#pragma once

#include <map>
#include <memory>
#include <string>

#include "daemon/control/method_table.hpp"
#include "daemon/net/acceptor.hpp"

namespace gcipu {

class VarlinkConnection;

/// The control socket. docs/api.md gives its limits.
class VarlinkServer {
 public:
  VarlinkServer(Loop& loop, const MethodTable& methods, std::string path);
  ~VarlinkServer();

  /// Sends the event to each caller of Watch.
  void announce(const Event& event) const;

 private:
  void accept(Fd fd);

  Loop& loop_;
  const MethodTable& methods_;
  std::string path_;
  Acceptor acceptor_;
  std::map<uint64_t, std::shared_ptr<VarlinkConnection>> connections_;
  uint64_t last_id_ = 0;
};

}  // namespace gcipu
