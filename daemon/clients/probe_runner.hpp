#pragma once

#include "daemon/clients/recorder.hpp"
#include "daemon/model/inputs.hpp"
#include "daemon/runtime/worker.hpp"

namespace gcipu {

class BmcClient;

/// Carries out the Model's probes over the network, each as a coroutine, and reports what they
/// find. It decides nothing: whether a password or a power request may be sent is up to the Model.
class ProbeRunner {
 public:
  ProbeRunner(Loop& loop, Submit submit, std::function<bool(RequestId)> caller_has_left);
  ~ProbeRunner();

  void start(const effect::Identify& effect) { spawn(identify(effect.probe)); }
  void start(const effect::CheckGateway& effect) { spawn(check_gateway(effect)); }
  void start(const effect::CheckBmc& effect);
  void start(const effect::VisitBmc& effect);
  void start(const effect::SwitchPower& effect) { may_switch_ = effect.request; }
  void start(const effect::LeaveBmc& effect);
  void start(const effect::CutVisitShort& effect);
  void start(const effect::CheckPort& effect) { spawn(check_port(effect)); }
  void start(const effect::TagLogin& effect);

  Recorder& recorder() { return recorder_; }

  /// Begins no more visits, and calls back once the open sessions are closed, or in a few seconds.
  void finish(Callback done);

 private:
  void spawn(Task<> task);
  void report(const ProbeRef& probe, input::ProbeResult::Finding finding);
  Task<bool> is_open(const ProbeRef& probe, uint16_t port) const;
  Task<> identify(ProbeRef probe);
  Task<> check_gateway(effect::CheckGateway check);
  Task<> check_bmc(ProbeRef probe);
  Task<> visit_bmc(effect::VisitBmc visit, std::unique_ptr<BmcClient> client);
  Task<> check_port(effect::CheckPort check);
  Task<input::VisitEnded> work_on_bmc(const effect::VisitBmc& visit, BmcClient& client);
  Task<> change_password(const effect::VisitBmc& visit, BmcClient& client);
  Task<> switch_power(const effect::VisitBmc& visit, BmcClient& client);

  Loop& loop_;
  Submit submit_;
  std::function<bool(RequestId)> caller_has_left_;
  /// The BMCs that have been checked and may be visited next, by the id of their probe.
  std::map<uint64_t, std::unique_ptr<BmcClient>> checked_;
  /// The visits that read the health, and so may be cut short.
  std::map<uint64_t, BmcClient*> polling_;
  std::optional<RequestId> may_switch_;
  /// The sessions that each BMC could not close when it was last visited.
  std::map<Mac, std::vector<Logout>> unclosed_;
  int visits_with_sessions_ = 0;
  /// This is set once the daemon is stopping.
  Callback on_finished_;
  Timer finish_deadline_{loop_};
  Recorder recorder_{loop_};
  Worker tagger_{loop_};
};

}  // namespace gcipu
