#pragma once

#include "daemon/history/account_files.hpp"
#include "daemon/history/history_files.hpp"
#include "daemon/runtime/turns.hpp"
#include "daemon/runtime/worker.hpp"

namespace gcipu {

/// Keeps the log's events, and the accounts, on disk. It has a thread of its own, so that neither
/// writing nor reading them holds up the event loop, or a write of the state.
class History {
 public:
  using Reader = std::function<void(api::GetHistory::Reply)>;

  History(Loop& loop, Submit submit, std::string folder)
      : loop_(loop), submit_(std::move(submit)), files_(folder), accounts_(std::move(folder)) {}
  /// Writes whatever is still unsaved.
  ~History();

  /// Call this once the Model has started.
  void begin();
  void record(const Event& event);
  void start(const effect::NoteCopied& note);
  void start(const effect::AddUsage& addition);
  /// Calls `refuse` instead of `reader` if too many are waiting.
  void read(Party party, HistoryQuery query, Reader reader, Callback refuse);
  /// The same for the accounts.
  void add_up(Party party, std::time_t since, std::time_t until,
              std::function<void(const Usage&, const std::optional<Error>&)> reader,
              Callback refuse);

 private:
  void write_after(Duration delay);
  void write();

  Loop& loop_;
  Submit submit_;
  std::vector<api::PastEvent> events_;
  /// How many of those are of each unit and name.
  std::map<std::pair<int, std::string>, size_t> waiting_;
  std::vector<effect::NoteCopied> notes_;
  bool has_begun_ = false;
  int writes_under_way_ = 0;
  /// The thread has one read at a time, so a write waits for no more than that.
  Turns readers_{loop_, Turns::restful};
  Timer next_write_{loop_};
  Time accounts_saved_at_ = Clock::now();
  /// Only the worker's thread touches these two.
  HistoryFiles files_;
  AccountFiles accounts_;
  Worker worker_{loop_};
};

}  // namespace gcipu
