#pragma once

#include "daemon/model/inputs.hpp"
#include "daemon/runtime/worker.hpp"
#include "daemon/store/journal.hpp"
#include "daemon/store/state_folder.hpp"

namespace gcipu {

/// Writes the state's folder on a thread of its own: state.json, its journal, config.json and
/// `writing`.
class Store {
 public:
  /// `state` is the Model's, and must outlive the store.
  Store(Loop& loop, Submit submit, StateFolder& folder, const State& state)
      : loop_(loop), submit_(std::move(submit)), folder_(folder), state_(state) {}
  /// Leaves the whole state in state.json.
  ~Store();

  /// Changes that are made together share a write, and no change means no write.
  void start(const effect::SaveState& save);
  /// Brings config.json and the file `writing` up to date.
  void publish(const api::Status& status);

 private:
  void write();
  void finish_write(uint64_t revision, const std::optional<Error>& failure);
  void write_config();
  void mark_firmware_writes();

  Loop& loop_;
  Submit submit_;
  StateFolder& folder_;
  const State& state_;

  /// The thread has the planner to itself during a write, and what is asked meanwhile waits.
  std::vector<effect::SaveState> asked_;
  SavePlanner planner_{std::move(folder_.text)};
  uint64_t revision_ = 0;
  uint64_t saved_revision_ = 0;
  bool writing_ = false;
  Timer next_write_{loop_};

  std::shared_ptr<const api::Status> unpublished_;
  /// Only the thread uses this.
  std::string published_config_;
  bool publishing_ = false;
  Timer next_publish_{loop_};

  std::optional<bool> has_marker_;
  Worker worker_{loop_};
};

}  // namespace gcipu
