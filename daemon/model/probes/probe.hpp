#pragma once

#include "daemon/model/probes/health_schedule.hpp"
#include "daemon/model/probes/identity_reader.hpp"
#include "daemon/model/probes/password_change.hpp"
#include "daemon/model/probes/power_switch.hpp"

namespace gcipu {

/// What a device's checks depend on. When any of it changes, the next check comes at once.
struct ProbeConditions {
  bool admitted = false;
  /// An admin has said that the device is a BMC of the pod.
  bool is_pinned = false;
  Passwords passwords;
  std::string certificate;
  bool certificate_may_change = false;
  /// The BMC's gateway is silent, and the BMC can say whether that is because it is off.
  bool wants_power = false;

  bool operator==(const ProbeConditions&) const = default;
};

/// Finds out what one device is, and keeps that up to date by checking it again and again. A check
/// is a chain of effects, each started by the result of the one before. Probes are independent, so
/// a stalled BMC delays nothing else.
class Probe : public Piece {
 public:
  /// Once the device has left the state, only ref() and stop() may be called.
  Probe(const Piece& piece, Timetable<Mac>& timetable, Holds& holds, ProbeRef probe, Device& device,
        ProbeConditions conditions);
  Probe(const Probe&) = delete;

  const ProbeRef& ref() const { return ref_; }
  bool is_bmc() const { return device_.role == Role::bmc; }
  const std::optional<Login>& login() const { return passwords_.login; }
  void follow(ProbeConditions conditions, const std::string& link);
  void read_again();
  void forget_refusals() { logins_.forget_refusals(); }
  void confirm_health() { health_.confirm(now()); }
  /// Whether all that was asked of the probe has been tried.
  bool has_caught_up() const;
  void request_password_change(const input::Command& command);
  void request_switch(const input::Command& command, const std::string& target, PowerAction action);
  /// Call this before the probe is destroyed.
  void stop();

  void receive(const input::ProbeResult::Finding& finding);
  bool awaits_save() const { return check_ && check_->awaited_revision; }
  void note_save(const input::StateSaved& saved);
  void run_deadlines();

 private:
  struct Check {
    /// Whether each request is older than the check, and so fails if the check does not serve it.
    bool tries_power = false;
    bool tries_password = false;
    bool reads_health = false;
    /// The password is sent only once the state has been saved up to here.
    std::optional<uint64_t> awaited_revision;
  };

  void check_after(Duration delay) { timetable_.set(ref_.mac, next_check_, delay); }
  bool has_request() const { return power_.action() || password_.is_asked(); }

  // In probe.cpp.
  void wake();
  void hurry();
  void begin_check();
  void check_by_role();
  void end_check();
  Duration pause() const;
  void note_service(bool answers);
  void take_role(std::optional<Role> role);
  void on(const input::Identified& found);
  void on(const input::GatewayChecked& found);

  // In probe_bmc.cpp.
  void on(const input::BmcChecked& found);
  bool may_log_in() { return logins_.may_log_in(password_.is_asked()); }
  bool may_read_health() const;
  bool is_health_due() const { return may_read_health() && now() >= health_.due_at(); }
  bool wants_visit() const;
  void begin_visit();
  void send_password();
  void on(const input::LoggedIn&);
  void on(const input::ReadyToSwitch& ready) { power_.confirm(ready); }
  void on(const input::PowerSent& sent);
  void on(const input::PasswordChanged& result);
  void on(const input::InventoryRead& found) { identity_.take_inventory(found); }
  void on(const input::HealthRead& found);
  void on(const input::VisitEnded& end);
  void end_bmc_check();
  Error why_not_served() const;

  Timetable<Mac>& timetable_;
  ProbeRef ref_;
  Device& device_;
  ProbeConditions conditions_;
  const Passwords& passwords_ = conditions_.passwords;

  IdentityReader identity_{*this, ref_, device_};
  LoginBudget logins_{*this, device_, passwords_};
  HealthSchedule health_;
  PasswordChange password_{*this, timetable_, ref_.mac, device_.login, passwords_};
  PowerSwitch power_;

  Deadline next_check_;
  /// It is empty between checks.
  std::optional<Check> check_;
  /// Something has called for a check since the present one began.
  bool is_woken_ = false;
  /// Checks come often for a while after this.
  Time last_change_ = now();
  int misses_ = 0;
};

}  // namespace gcipu
