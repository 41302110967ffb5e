#pragma once

#include "common/api/warning_table.hpp"
#include "daemon/model/piece.hpp"

namespace gcipu {

/// Once V-IPU has been set up, watches the ports that a job needs, and notices when the machines
/// are no longer those that it was set up with.
class VipuWatch : public Piece {
 public:
  VipuWatch(const Piece& piece, std::optional<std::vector<VipuMember>>& members,
            std::set<int>& silent)
      : Piece(piece), members_(members), silent_(silent) {}

  void note_partition_file(bool exists);
  /// Adds the warnings to a report that Health has assessed.
  void assess(Report& report);
  void check_now();
  void receive(const input::PortChecked& result);
  void run_deadlines();

  /// Makes a member of a machine that has passed its trial.
  void admit(const Report& report, int unit);
  /// What to add to the answer of a command that has changed this unit. It may be empty.
  std::string advice_after_change(const Report& report, int unit) const;

 private:
  struct Service {
    std::vector<effect::CheckPort::Target> targets;
    Deadline next_check;
    /// A service may start well after its machine answers, so no miss counts before this.
    Time expected_from;
    int misses = 0;
  };
  using Services = std::map<int, Service>;

  /// Starts to watch a service, or goes on.
  void watch(Services& before, const Report& report, int key,
             std::vector<effect::CheckPort::Target> targets);
  void watch_services(Services& before, const Report& report);
  Services take_services_in_focus(const Report& report);
  std::vector<VipuMember> members_in_focus(const Report& report) const;
  void adopt_members(const Report& report);
  void add_silent_services(Report& report);
  void add_differences(Report& report) const;
  void add_outsiders(Report& report) const;
  void add_mismatches(Report& report) const;
  std::set<int> own_partition_units() const;
  const char* rebuild_flag() const;
  /// Lets all that is known of each member follow its machine to the number that it has now.
  void follow_numbers(Report& report);

  std::optional<std::vector<VipuMember>>& members_;
  std::set<int>& silent_;
  Timetable<int> timetable_{agenda_};
  bool has_partition_file_ = false;
  /// IPUoF under each unit's number, and the controller under 0.
  Services services_;
};

/// Describes these units as they are now. Throws Error if one does not exist or has no gateway.
std::vector<VipuMember> vipu_members(const Report& report, const std::vector<int>& units);

}  // namespace gcipu
