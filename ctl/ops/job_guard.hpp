#pragma once

#include "ctl/base/terminal/console.hpp"
#include "ctl/machines/rack.hpp"
#include "ctl/sched/scheduler.hpp"

// The one path of all that can stop a job. An operation plans its work and makes its own refusals,
// has JobGuard::clear() see to the impact, the consent and the drain, and then acts and verifies.
namespace gcipu {

/// The flags that every such command takes.
struct Consent {
  bool dry_run = false;
  /// Either of these two gives consent. In `rack_tool upgrade`, the first also accepts the path.
  bool yes = false;
  bool allows_disruption = false;
  bool waits_for_jobs = false;

  bool is_given() const { return yes || allows_disruption; }
};

/// When an operation needs consent. None does if it waits for the jobs, and the controller says
/// that nothing else is in the way.
enum class Caution {
  always,
  /// Unless the controller says that no partition is in the way.
  unless_idle,
  /// Unless every partition that is known to be in the way is the caller's own.
  unless_own,
  /// On a terminal; and in a script, if another's partition or a job of this host's is there. The
  /// installer's partition is always there, and so says nothing.
  unless_script_finds_no_job,
};

struct Operation {
  /// Such as "power off unit 2".
  std::string task;
  /// No new job gets these while the operation lasts.
  std::vector<int> units;
  Caution caution = Caution::always;
  /// If this is set, it ends just these partitions, which the caller has listed a moment ago. The
  /// machines and the controller run on.
  std::optional<Words> partitions;
  /// What the admin should know beyond the task, a line each.
  Words effects;
  /// It is the work that the maintenance lock is held for.
  bool may_run_locked = false;
};

/// The admin has answered no, or could not be asked.
class NoConsent : public Error {
 public:
  using Error::Error;
};

/// One run of a tool. The units that it has cleared stay out of service for as long as it lasts.
class JobGuard {
 public:
  JobGuard(Site its_site, Console& its_console, Consent its_consent,
           Scheduler& scheduler = real_scheduler())
      : site(std::move(its_site)),
        console(its_console),
        consent(its_consent),
        scheduler_(scheduler) {}
  JobGuard(const JobGuard&) = delete;
  ~JobGuard() { release(); }

  const Site site;
  Console& console;
  const Consent consent;
  /// That of the last operation, even if it was refused.
  api::Impact impact;
  /// It needed consent that no flag gave.
  bool lacks_consent = false;

  /// Returns false in a dry run, and throws if it refuses. It asks before it drains or waits, and
  /// drains only if no machine is left for jobs.
  bool clear(const Operation& operation);
  /// Shows others that this tool is at work on the units, until release().
  void hold(const Operation& operation);
  void release();
  /// Throws Error if they cannot be obeyed. A tool that has other work first may call this early.
  void check_flags() const;

 private:
  /// How sure we are of the list of partitions.
  enum class Listing { fresh, on_record, changing };

  Listing refresh_partitions(const api::Status& status, Caution caution);
  void show_impact(const Operation& operation, const api::Status& status, Listing listing);
  Words in_the_way(const api::Status& status) const;
  void refuse_latecomers(const Operation& operation, const Words& known);
  bool needs_consent(const Operation& operation, const api::Status& status, Listing listing) const;
  void withhold(const api::Status& status);
  void drain(const std::string& task);
  void wait_for_jobs();

  Scheduler& scheduler_;
  /// Work that has begun is not left half done for the sake of a flag.
  bool has_waited_ = false;
  std::set<int> held_;
  std::shared_ptr<void> renewal_;
  std::shared_ptr<void> drain_;
};

}  // namespace gcipu
