#pragma once

#include "daemon/model/agenda.hpp"
#include "daemon/model/report.hpp"

namespace gcipu {

/// Gathers what an input leads to.
class Outbox {
 public:
  Outbox(Agenda& agenda, Deadline& assessment, const Report& report)
      : agenda_(agenda), assessment_(assessment), report_(report) {}

  void emit(Effect effect) { effects_.push_back(std::move(effect)); }
  /// Logs an event, and fills in the unit that it concerns.
  void log(Event event);
  /// Logs a change, and who asked for it.
  void log_change(Event event, const std::string& user);
  /// Has the whole pod assessed again in a moment. Returns how soon.
  Duration changed();
  /// The same, for a change that leaves the layout as it is, and concerns only these units and
  /// those that are troubled already.
  void changed_units(const std::vector<int>& units = {});
  void changed_part(const Mac& mac);
  /// Asks for the state to be written, and returns the revision to wait for.
  uint64_t save(std::optional<LeaseKey> only = {});
  /// The same, for what a change to these units can touch.
  uint64_t save_units(std::vector<int> units = {});
  uint64_t save_part(const Mac& mac);
  bool is_saved(uint64_t revision) const { return revision <= saved_revision_; }

  // These are for the Model itself.
  uint64_t revision() const { return revision_; }
  void note_saved(uint64_t revision) { saved_revision_ = revision; }
  /// The units that have changed since the last call, or nothing if any may have.
  std::optional<std::set<int>> take_changes() { return std::exchange(changes_, std::set<int>()); }
  Effects take() { return std::exchange(effects_, {}); }

 private:
  Agenda& agenda_;
  Deadline& assessment_;
  const Report& report_;
  Effects effects_;
  std::optional<std::set<int>> changes_;
  uint64_t revision_ = 0;
  uint64_t saved_revision_ = 0;
};

}  // namespace gcipu
