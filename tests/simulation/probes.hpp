#pragma once

#include "tests/simulation/pod.hpp"

namespace gcipu::simulation {

/// Carries out the Model's probes on simulated machines, as ProbeRunner does on real ones.
class Probes {
 public:
  Probes(Timeline& timeline, Pod& pod, Submit submit)
      : timeline_(timeline), timers_(timeline), pod_(pod), submit_(std::move(submit)) {}

  void start(const effect::Identify& identify);
  void start(const effect::CheckGateway& check);
  void start(const effect::CheckBmc& check);
  void start(const effect::VisitBmc& visit);
  void start(const effect::SwitchPower& permission) { may_switch_ = permission.request; }
  void start(const effect::LeaveBmc& /*leave*/) {}
  /// A simulated read takes no time, so there is nothing to cut short.
  void start(const effect::CutVisitShort& /*cut*/) {}
  void start(const effect::CheckPort& check);
  void start(const effect::TagLogin& request);

 private:
  using Finding = input::ProbeResult::Finding;

  void report(const ProbeRef& probe, Finding finding) {
    submit_(input::ProbeResult{probe, std::move(finding)});
  }
  void report_after(Duration delay, const ProbeRef& probe, Finding finding);
  Machine* bmc_at(const ProbeRef& probe);
  Machine* gateway_at(const ProbeRef& probe);
  void log_in(const effect::VisitBmc& visit, Machine& machine);
  void finish_visit(const effect::VisitBmc& visit, Machine& machine);
  static input::HealthRead read_health(const HealthPlan& plan, Machine& machine);

  Timeline& timeline_;
  Timers timers_;
  Pod& pod_;
  Submit submit_;
  std::optional<RequestId> may_switch_;
};

}  // namespace gcipu::simulation
