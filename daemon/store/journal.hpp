#pragma once

#include "common/files/journal_text.hpp"
#include "daemon/store/state_file.hpp"

// The state can be large, so a change to its bindings or to a few units is added to state.journal.
// Writing state.json makes the journal obsolete, even if a crash then leaves it there.
namespace gcipu {

/// Applies every sound line of a journal to the state, and returns how it is damaged, if it is. The
/// arguments are those of read_journal(). Only a crash leaves a journal, and a disk may lose a
/// write in one, so the links are swept again in any case.
std::string replay_journal(State& state, std::optional<std::string_view> state_text,
                           std::string_view journal, Time now, std::string_view seal = {});

/// Works out the least that must be written to save the state. It touches no file.
class SavePlanner {
 public:
  struct Write {
    enum class Kind { nothing, add_to_journal, replace_state };

    Kind kind = Kind::nothing;
    std::string text;
    /// The seal of the journal, once this text has been added to it.
    std::string seal;
  };

  /// Takes the text of state.json if that is all there is on disk, and else an empty one.
  explicit SavePlanner(std::string state_text = {}) : state_text_(std::move(state_text)) {}

  void note(const effect::SaveState& save);
  /// The write is taken to succeed. If it does not, start again with a new planner.
  Write next(const State& state);
  /// Otherwise next() looks only at the bindings and units that were noted, which is quick.
  bool needs_whole_state() const;
  bool has_journal() const { return seal_.bytes() > 0; }

 private:
  bool is_full() const;
  Write replace(const State& state);
  std::set<LeaseKey> changed_bindings(const State& state) const;

  std::string state_text_;
  JournalSeal seal_;
  /// What is on disk, once there has been a save.
  std::optional<State> saved_;
  /// The fingerprint of state.json, unless the journal has changed more than bindings.
  std::optional<size_t> saved_rest_;

  bool wants_all_ = false;
  std::set<LeaseKey> wanted_;
  std::optional<std::set<int>> wanted_units_;
};

}  // namespace gcipu
