#pragma once

#include <memory>
#include <optional>

#include "daemon/driver/driver.hpp"
#include "daemon/net/acceptor.hpp"
#include "daemon/runtime/turns.hpp"
#include "daemon/runtime/worker.hpp"

namespace gcipu {

class Scrape;

/// Serves our metrics, and passes on each gateway's, at the address that the settings give.
class MetricsServer {
 public:
  MetricsServer(Loop& loop, Driver& driver) : loop_(loop), driver_(driver) {}

  /// Opens, moves or closes the port, and tells the Model if it cannot.
  void listen_at(std::optional<Endpoint> wanted);

 private:
  friend class Scrape;
  static constexpr size_t large_fetches_at_once = 3;

  void accept(Fd fd);
  /// Returns whether a large reply may be sent now. It hangs up on clients that are slow to read
  /// theirs, if that is what it takes.
  bool make_room();

  Loop& loop_;
  Driver& driver_;
  std::optional<Endpoint> endpoint_;
  std::unique_ptr<Acceptor> acceptor_;
  std::string failure_;
  Timer retry_{loop_};
  /// Each belongs to its coroutine, and is here until it is hung up on.
  std::map<uint64_t, Scrape*> scrapes_;
  uint64_t last_id_ = 0;
  Turns own_pages_{loop_, Turns::restful};
  Turns large_fetches_{loop_, {}, large_fetches_at_once};
  Worker page_writer_{loop_};
};

}  // namespace gcipu
