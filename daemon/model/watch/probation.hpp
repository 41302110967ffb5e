#pragma once

#include "common/api/warning_table.hpp"
#include "daemon/model/piece.hpp"

namespace gcipu {

/// What is wrong with a machine itself, at one assessment.
struct Outage {
  std::string reason;
  bool is_by_sensor = false;
  /// An admin is at work on the machine, or the cause lies outside it.
  bool is_excused = false;
};

/// Decides when a machine that has been out of service returns: once it has been well for a while,
/// and has passed a trial. One that keeps failing stays out.
class Probation : public Piece {
 public:
  Probation(const Piece& piece, Story& story) : Piece(piece), story_(story) {}

  /// Takes a unit one step further. `outage` is null while the machine is well.
  void follow(const Report& report, const api::Unit& unit, const Outage* outage);
  void note_outage(const api::Unit& unit, const std::string& reason);
  void forget_the_departed(const Report& report);
  /// Returns an empty record for a machine that has none.
  const ServiceRecord& record_of(const api::Unit& unit) const;
  bool is_passed_over(const api::Unit& unit);
  void run_deadlines();

  /// Returns whether the machine has passed a trial.
  bool take(const Report& report, const api::AgentCheck& check);
  void note_passed_over(const api::Unit& unit);
  /// Ends a quarantine, and the wait before a trial.
  void pardon(const api::Unit& unit);
  /// A new cluster has been tested with this machine, which is as good as a trial.
  void vouch_for(const api::Unit& unit);

  static constexpr int failures_to_quarantine = 3;

 private:
  struct PassedOver {
    std::string code;
    Deadline end;
  };

  ServiceRecord& record_for(const api::Unit& unit);
  void count_failure(ServiceRecord& record) const;

  Story& story_;
  /// When each machine that is settling will have been well for long enough.
  std::map<Mac, Deadline> settled_at_;
  std::map<int, PassedOver> passed_over_;
};

/// Whether so many machines of its rack are troubled that the cause is hardly the unit's own.
bool is_one_of_many(const api::Status& status, const api::Unit& unit,
                    const std::function<bool(const api::Unit&)>& is_troubled);

}  // namespace gcipu
