#pragma once

#include <string>
#include <vector>

#include "common/warning.hpp"
#include "daemon/runtime/worker.hpp"
#include "daemon/store/state.hpp"

namespace gcipu {

/// The state directory: state.json, and the config.json that is published beside it.
class Store {
 public:
  /// Locks the directory and loads it. Throws Error if another daemon has it.
  Store(Loop& loop, std::string directory);
  /// Writes whatever is still unsaved.
  ~Store();

  State state;
  /// After each write, whether it succeeded or not.
  Callback on_written;

  /// Asks for the state to be saved. Changes made together share a write, and no change means no
  /// write. Returns a number that saved_revision() reaches once the state is on disk.
  uint64_t touch();
  uint64_t saved_revision() const { return saved_revision_; }
  /// Like touch(), and calls back when the write has ended.
  void save(Worker::Done done);

  void publish(std::string config);
  Warnings warnings() const;
  void dismiss_damage() { damage_.clear(); }

 private:
  struct Waiter {
    uint64_t revision;
    Worker::Done done;
  };

  std::string state_path() const { return directory_ + "/state.json"; }
  void load();
  bool load_from(const std::string& path);
  void write();
  void finish_write(uint64_t revision, const std::optional<Error>& failure);
  void write_config();

  std::string directory_;
  Fd lock_;
  std::string damage_;

  std::string saved_text_;
  uint64_t revision_ = 0;
  uint64_t saved_revision_ = 0;
  bool writing_ = false;
  std::string failure_;
  std::vector<Waiter> waiters_;
  Timer next_write_;

  std::string config_;
  std::string published_config_;
  bool publishing_ = false;
  std::string publish_failure_;
  Timer next_publish_;

  Worker worker_;
};

/// The key that marks a config.json as ours.
inline constexpr const char* written_by_key = "written_by";

}  // namespace gcipu
