#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/host/netlink.hpp"
#include "daemon/runtime/log.hpp"
#include "daemon/runtime/worker.hpp"
#include "daemon/store/state.hpp"

namespace gcipu {

/// Keeps the kernel's links as the plan wants them. It reads the whole state and applies only the
/// differences, so it is safe to run at any time, and it undoes nothing when it is destroyed.
class LinkKeeper {
 public:
  LinkKeeper(Loop& loop, Log& log, State& state, Callback changed);

  /// Reads the kernel's state, and changes nothing. Throws Error.
  const KernelView& look();
  void reconcile();
  /// The same, but the routes are read on another thread, since there may be very many.
  void reconcile_soon();
  /// Forgets what was removed under us, and tries failed changes again at once.
  void start_afresh();

  const KernelView& kernel() const { return kernel_; }
  const std::vector<LinkStatus>& links() const { return review_.links; }
  Warnings warnings() const;

 private:
  struct History {
    int repeats = 0;
    Time tried = long_ago;
    std::optional<Error> failure;
  };

  std::vector<Prefix> watched_ranges() const;
  void read_routes_aside();
  void reconcile_with(const std::function<KernelRoutes()>& read_routes);
  void review();
  bool apply(const LinkChange& change);
  void perform(const LinkChange& change);
  void note_removed_addresses();
  void forget_what_has_gone();

  Log& log_;
  State& state_;
  Callback changed_;
  Netlink netlink_;
  NetlinkEvents events_;
  Descriptor event_watch_;
  Timer soon_;
  Timer retry_;
  Timer periodic_;
  KernelView kernel_;
  LinkReview review_;
  std::string read_failure_;
  std::optional<Warning> exposure_;
  /// By the link's index and the change in words.
  std::map<std::pair<int, std::string>, History> history_;
  std::set<std::pair<int, Prefix>> present_;
  std::map<std::string, Time> robbed_;
  /// Counts the reconciliations, so that routes that were read before the last one are not used.
  uint64_t round_ = 0;
  bool is_reading_routes_ = false;
  bool has_news_ = false;
  Duration time_to_read_routes_{};
  Worker route_reader_;
};

}  // namespace gcipu
