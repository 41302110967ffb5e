#pragma once

#include "daemon/model/machines/holds.hpp"
#include "daemon/model/timetable.hpp"

namespace gcipu {

/// Two is below the usual threshold of three at which an account locks. An observer has one try,
/// and so never comes to the second, which would take one of the BMC's sessions.
inline int max_failed_logins(const Settings& settings) { return settings.is_observer() ? 1 : 2; }

/// What a device's checks depend on. When any of it changes, the next check comes at once.
struct ProbeConditions {
  bool admitted = false;
  /// An admin has said that the device is a BMC of the pod.
  bool is_pinned = false;
  std::optional<Login> login;
  /// The tags of its password and of its new one. Each is empty until it has been worked out.
  std::string tag;
  std::string new_tag;
  std::string certificate;
  bool certificate_may_change = false;
  /// The BMC's gateway is silent, and the BMC can say whether that is because it is off.
  bool wants_power = false;

  bool operator==(const ProbeConditions&) const = default;
};

/// Finds out what one device is, and keeps that up to date by checking it again and again. A check
/// is a chain of effects, each started by the result of the one before. Probes are independent, so
/// a stalled BMC delays nothing else.
class Probe {
 public:
  Probe(Context& context, Timetable<Mac>& timetable, Holds& holds, ProbeRef probe,
        ProbeConditions conditions);

  const ProbeRef& ref() const { return ref_; }
  bool is_bmc() const { return device().role == Role::bmc; }
  const std::optional<Login>& login() const { return conditions_.login; }
  void follow(ProbeConditions conditions, const std::string& link);
  void read_again();
  /// Lets the pages that have refused the login be asked again.
  void forget_refusals();
  /// Has the sensors read again in a moment.
  void confirm_health();
  /// Whether all that was asked of the probe has been tried.
  bool has_caught_up() const;
  void request_password_change(const input::Command& command);
  void request_switch(const input::Command& command, const std::string& target, PowerAction action);
  /// Call this before the probe is destroyed.
  void stop();

  void receive(const input::ProbeResult::Finding& finding);
  void note_save(const input::StateSaved& saved);
  void run_deadlines();

 private:
  /// One login to a BMC, from its being counted to the end of the visit.
  struct Visit {
    Login login;
    bool use_session = false;
    LoginHistory history_before;
    /// The password is sent only once the state has been saved up to here.
    std::optional<uint64_t> awaited_revision;
    bool has_logged_in = false;
    bool reads_health = false;
    /// Who asked for the change of password that this visit makes, and the new password's tag.
    std::string changed_for;
    std::string new_tag;
  };

  struct PowerRequest {
    PowerAction action;
    std::string target;
    std::string user;
    /// After this, nothing more is sent for the request.
    Deadline deadline;
    /// The present check began after the request came.
    bool is_being_tried = false;
    bool is_sent = false;
  };

  struct PasswordRequest {
    /// A tool that was killed and started again has asked twice.
    std::vector<RequestId> callers;
    std::string user;
    Deadline deadline;
    bool is_being_tried = false;
  };

  Device& device() const { return context_.state.devices.at(ref_.mac); }
  void set(Deadline& deadline, Duration delay) { timetable_.set(ref_.mac, deadline, delay); }

  // In probe.cpp.
  void wake();
  void begin_check();
  void check_by_role();
  void end_check();
  Duration pause() const;
  void note_service(bool answers);
  void take_role(std::optional<Role> role);
  bool wants_metrics() const { return device().identity.serial.empty() || wants_inventory_; }
  void on(const input::Identified& found);
  void on(const input::GatewayChecked& found);

  // In probe_bmc.cpp.
  void on(const input::BmcChecked& found);
  bool is_foreign(const std::string& maker);
  void note_certificate(const std::string& presented);
  bool wants_visit() const;
  bool may_log_in();
  void begin_visit();
  void send_password();
  void on(const input::LoggedIn&);
  void on(const input::InventoryRead& found);
  void on(const input::VisitEnded& end);
  void end_bmc_check();

  // In probe_health.cpp.
  bool may_read_health() const;
  HealthPlan plan_health();
  void cut_poll_short();
  void on(const input::HealthRead& found);

  // In probe_password.cpp.
  bool is_changing_password() const;
  bool has_new_password() const;
  bool awaits_tags() const;
  Login login_in_use() const;
  const std::string& tag_in_use() const;
  void judge_password_change();
  void use_other_password();
  void on(const input::PasswordChanged& result);
  void end_password_request(const std::variant<std::string, Error>& outcome);
  void check_password_deadline();

  // In probe_power.cpp.
  void on(const input::ReadyToSwitch& ready);
  void on(const input::PowerSent& sent);
  void check_power_deadline();
  void fail_power_request(const Error& error);
  Error why_not_switched() const;
  std::string describe_power_request() const;

  Context& context_;
  Timetable<Mac>& timetable_;
  Holds& holds_;
  ProbeRef ref_;
  ProbeConditions conditions_;

  Deadline next_check_;
  /// The device as it was when the present check began. It is empty between checks.
  std::optional<Device> before_check_;
  /// Something has called for a check since the present one began.
  bool is_woken_ = false;
  /// Checks come often for a while after this.
  Time last_change_;
  int misses_ = 0;

  bool wants_inventory_ = true;
  /// A reading was asked for after this visit began, so the visit may have missed the cause.
  bool was_asked_meanwhile_ = false;
  /// When a gateway's metrics were last read, or a BMC was last visited.
  Time read_at_ = long_ago;
  int fruitless_reads_ = 0;

  std::optional<Visit> visit_;
  bool needs_session_ = false;
  OlderApi older_api_{};
  /// The visits that were refused a page after their login, since the last that read everything.
  int late_refusals_ = 0;
  Time login_failed_at_;
  /// A BMC that is still starting must not use up both tries at once, so the second waits.
  Time next_login_at_ = long_ago;
  Time twin_seen_at_;

  BmcPages pages_;
  bool is_finding_pages_ = false;
  Time find_pages_at_ = long_ago;
  Time read_health_at_ = long_ago;
  Time read_log_at_ = long_ago;

  std::optional<PasswordRequest> password_request_;
  /// Who asked for a change of password that the BMC has confirmed, and no login has proved yet.
  std::optional<std::string> unproven_change_;
  std::optional<PowerRequest> power_request_;
  Power awaited_power_ = Power::off;
  /// Until then the power is read at every check, to see a request take effect.
  Time power_changing_until_ = long_ago;
};

/// Finds the BMC that a power request names. Throws Error if it may not be switched now. A request
/// passes this when it comes, and again just before it is sent.
Mac bmc_to_switch(const State& state, const std::string& target);

}  // namespace gcipu
