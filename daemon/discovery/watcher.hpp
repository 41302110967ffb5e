#pragma once

#include <memory>

#include "daemon/discovery/prober.hpp"
#include "daemon/discovery/task.hpp"

namespace gcipu {

class BmcClient;

/// Below the usual threshold of three at which an account locks.
inline constexpr int max_failed_logins = 2;

/// Finds out what one device is, and keeps that up to date. Each runs as its own coroutine, so a
/// stalled BMC delays nothing else.
class Watcher {
 public:
  static std::shared_ptr<Watcher> start(ProbeContext& context, const Mac& mac, ProbeTarget target);
  Watcher(ProbeContext& context, const Mac& mac, ProbeTarget target);

  /// Returns false, and stops, if the device has gone or has another address.
  bool retarget(const ProbeTarget* target);
  void read_again();
  void set_power(PowerRequest request);

 private:
  /// Unwinds a coroutine whose watcher was stopped while it waited.
  struct Stopped {};

  /// Throws Stopped. The reference is good only until the next co_await.
  Device& device() const;
  static Task<> run(std::shared_ptr<Watcher> self);
  Task<> check();
  Task<> pause();
  void wake();
  void end_pause();
  Task<bool> is_open(uint16_t port) const;
  void note_service(bool answers);
  Task<> identify();
  void take_role(Role role);
  bool wants_metrics() const { return device().serial.empty() || wants_inventory_; }
  Task<> check_gateway();
  Task<> read_metrics();

  // In watcher_bmc.cpp.
  Task<> check_bmc();
  bool is_foreign(const BmcClient& client);
  Task<> visit_bmc(BmcClient& client);
  void note_certificate(const std::string& presented);
  bool may_log_in();
  Task<> log_in(BmcClient& client);
  Task<> read_bmc(BmcClient& client);
  Task<> send_power_request(BmcClient& client);
  void end_power_request(const std::optional<Error>& failure);
  Error why_not_powered() const;
  Task<> save_state(std::optional<Error>& failure);

  ProbeContext& context_;
  Mac mac_;
  ProbeTarget target_;
  Timer pause_;
  Callback resume_;
  bool stopped_ = false;
  bool woken_ = false;
  /// The last sign of change, after which probes come often for a while.
  Time stirred_;
  Time checked_fully_ = long_ago;
  int misses_ = 0;
  bool wants_inventory_ = true;
  /// A reading was asked for after this visit began, which may have missed what it was for.
  bool asked_meanwhile_ = false;
  Time read_at_ = long_ago;
  int fruitless_reads_ = 0;
  bool needs_session_ = false;
  Time login_failed_at_;
  /// After a refusal, so that a BMC that is still starting does not use up both tries at once.
  Time next_login_at_ = long_ago;
  Time twin_seen_at_ = long_ago;
  /// Set from a request's coming to its end.
  std::shared_ptr<PowerRequest> power_request_;
  Timer power_deadline_;
  bool is_sending_power_ = false;
  bool power_wanted_on_ = false;
  /// Until then the power is read at every check, to see the request take effect.
  Time power_changing_until_ = long_ago;
};

}  // namespace gcipu
