#pragma once

#include "daemon/history/history_files.hpp"
#include "daemon/runtime/worker.hpp"

namespace gcipu {

/// Keeps the log's events on disk. It has a thread of its own, so that neither writing nor reading
/// them holds up the event loop, or a write of the state.
class History {
 public:
  using Reader = std::function<void(const api::GetHistory::Reply&)>;

  History(Loop& loop, Submit submit, std::string folder);
  /// Writes whatever is still unsaved.
  ~History();

  /// Call this once the Model has started.
  void begin();
  void record(const Event& event);
  void start(const effect::NoteCopied& note);
  /// Throws Error if too many readers are waiting.
  void read(HistoryQuery query, Reader reader);

 private:
  void write_after(Duration delay);
  void write();

  Submit submit_;
  std::vector<api::PastEvent> events_;
  std::vector<effect::NoteCopied> notes_;
  bool has_begun_ = false;
  int writes_under_way_ = 0;
  int readers_ = 0;
  Timer next_write_;
  /// Only the worker's thread touches it.
  HistoryFiles files_;
  Worker worker_;
};

}  // namespace gcipu
