#pragma once

#include <map>
#include <memory>
#include <string>

#include "common/net/unix_socket.hpp"
#include "daemon/control/method_table.hpp"
#include "daemon/net/acceptor.hpp"

namespace gcipu {

class VarlinkConnection;

/// The control socket. docs/api.md gives its limits.
class VarlinkServer {
 public:
  VarlinkServer(Loop& loop, const MethodTable& methods, std::string path)
      : loop_(loop), methods_(methods), path_(std::move(path)) {}
  ~VarlinkServer();

  /// Sends the event to each caller of Watch.
  void announce(const Event& event);

 private:
  friend class VarlinkConnection;

  void accept(Fd fd);
  void send_events();
  /// Closes connections until the replies that wait to be read fit into their limit.
  void limit_unread(bool of_admins);
  void limit_unread_soon();

  Loop& loop_;
  const MethodTable& methods_;
  std::string path_;
  Acceptor acceptor_{loop_, listen_unix(path_), [this](Fd fd) { accept(std::move(fd)); }};
  std::map<uint64_t, std::shared_ptr<VarlinkConnection>> connections_;
  uint64_t last_id_ = 0;
  std::string events_for_admins_;
  std::string events_for_others_;
  Timer next_events_{loop_};
  Timer next_check_{loop_};
  Turns turns_{loop_, Turns::restful};
  Worker printer_{loop_};
};

}  // namespace gcipu
