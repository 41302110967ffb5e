#pragma once

#include "common/host/netlink.hpp"
#include "daemon/model/inputs.hpp"
#include "daemon/runtime/worker.hpp"

namespace gcipu {

/// Reads the kernel's links and routes for the Model, and makes the changes that it asks for.
class KernelWatcher {
 public:
  KernelWatcher(Loop& loop, Submit submit);

  /// Reads the links and every route now. Throws Error.
  input::KernelRead read_all();
  void start(const effect::ReadKernel& effect);
  void start(const LinkChange& change);
  void start(const effect::SurveyHost& survey);

 private:
  void read_soon();
  void read_routes_aside();
  input::KernelRead read_links(const KernelRoutes& routes);
  void perform(const LinkChange& change);

  Loop& loop_;
  Submit submit_;
  Netlink netlink_;
  NetlinkEvents events_;
  Descriptor event_watch_{loop_, duplicate(events_.fd())};
  Timer soon_{loop_};
  Timer periodic_{loop_};
  std::vector<Prefix> ranges_;
  /// Counts the calls of read_all(), so that routes that were read before the last are not used.
  uint64_t round_ = 0;
  bool is_reading_routes_ = false;
  bool has_news_ = false;
  Duration time_to_read_routes_{};
  Worker route_reader_{loop_};
};

}  // namespace gcipu
