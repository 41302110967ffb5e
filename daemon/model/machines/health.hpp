#pragma once

#include "daemon/model/machines/mismatches.hpp"
#include "daemon/model/piece.hpp"

namespace gcipu {

using api::PodState;
using api::UnitState;

/// Works out the state of each unit and of the pod from whether their parts answer.
class Health : public Piece {
 public:
  Health(const Piece& piece, Units& units, std::map<Mac, std::string>& down_since)
      : Piece(piece), units_(units), down_since_(down_since) {}

  void start();
  void run_deadlines();
  /// Begins the status of a new report that has its links.
  void lay_out(Report& report);
  /// Fills in the units that are in focus, and the pod's state.
  void assess(Report& report);

 private:
  api::Unit assess_unit(const Unit& unit, const Report& report, bool is_mismatched) const;
  void note_down_times(Report& report);
  bool is_resuming() const { return !has_assessed_ || !awaited_.empty(); }
  bool is_awaited(const api::Part& part) const;
  PodState pod_state(const Report& report) const;

  Units& units_;
  std::map<Mac, std::string>& down_since_;
  std::map<Mac, std::string> unassigned_since_;
  std::optional<Mismatches> mismatches_;
  std::set<Mac> awaited_;
  std::time_t started_ = 0;
  bool has_assessed_ = false;
  /// After a start, a silent part is awaited until the first of these, and any until the second.
  Deadline silence_ends_;
  Deadline patience_ends_;
};

/// Returns the link on which the unit's gateway answers, if that is not where it belongs.
std::optional<std::string> misplaced_on(const Unit& unit, const Devices& devices);

/// Notes the pins that name no machine, and the BMCs that share a serial.
void check_identities(const State& state, const std::vector<Pin>& pins, Layout& layout);

/// Says what is wrong with the machines in a report that Health has assessed.
void add_machine_warnings(const State& state, const Settings& settings, const Paths& paths,
                          Report& report);

}  // namespace gcipu
