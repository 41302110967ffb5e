#pragma once

#include "daemon/model/change_log.hpp"
#include "daemon/model/forwarding.hpp"
#include "daemon/model/links/network.hpp"
#include "daemon/model/machines/health.hpp"
#include "daemon/model/probes/prober.hpp"
#include "daemon/model/watch/bmc_logs.hpp"
#include "daemon/model/watch/card_watch.hpp"
#include "daemon/model/watch/ipu_watch.hpp"
#include "daemon/model/watch/meter.hpp"
#include "daemon/model/watch/rdma_watch.hpp"
#include "daemon/model/watch/sensor_watch.hpp"
#include "daemon/model/watch/verdict.hpp"
#include "daemon/model/watch/vipu_watch.hpp"

namespace gcipu {

/// Every rule of the daemon, and the only writer of its state. It has no socket, file or clock: it
/// takes one input at a time, and returns the effects that are to follow. After a change it
/// assesses the pod again from the state, so the order in which inputs arrive cannot leave it
/// inconsistent.
class Model {
 public:
  /// The same state, seed and inputs always give the same effects.
  Model(Paths paths, State state, uint32_t seed);
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;

  Effects handle(const Input& input, Moment moment);
  /// When the Model next needs input::TimePassed.
  Time wake_at() const { return agenda_.wake_at; }

  const State& state() const { return state_; }
  const Report& report() const { return report_; }
  const Settings& settings() const { return settings_; }
  const Credentials& credentials() const { return credentials_; }
  const dhcp::Counters& counters() const { return network_.counters(); }
  const Network& network() const { return network_; }
  const SensorWatch& sensors() const { return sensors_; }
  api::ListIpus::Reply ipus() const {
    return ipus_.list(report_.status, Focus::on_all(state_.units.size()));
  }
  const Meter& meter() const { return meter_; }
  const RdmaWatch& rdma() const { return rdma_; }
  /// The changes that wait for consent.
  std::vector<std::string> pending() const;
  /// Those that would wait after a reload. Throws Error if that would refuse the settings.
  std::vector<std::string> pending_after(const input::Configuration& configuration) const;

 private:
  /// A command that has been carried out. Its caller is answered once the state is on disk.
  struct Unsaved {
    uint64_t revision;
    RequestId request;
    std::string message;
  };

  void on(const input::TimePassed&) {}
  void on(const input::Refresh&);
  void on(const input::KernelRead& read) { network_.follow_kernel(read); }
  void on(const input::LinkChanged& result) { network_.keeper().note_result(result); }
  void on(const input::FrameReceived& frame) { network_.receive(frame); }
  void on(const input::ReplyNotSent& reply) { network_.note_unsent(reply); }
  void on(const input::LinksFailed& links) { network_.note_failures(links); }
  void on(const input::PortsFailed& ports);
  void on(const input::MetricsPortFailed& port) { note(metrics_failure_, port.cause); }
  void on(const input::StateSaved& saved);
  void on(const input::ConfigPublished& config) { note(publish_failure_, config.failure); }
  void on(const input::HostSurveyed& host);
  void on(const input::HistoryOpened& history) { bmc_logs_.start(history); }
  void on(const input::HistorySaved& history) { note(history_failure_, history.failure); }
  void on(const input::PortChecked& port) { vipu_.receive(port); }
  void on(const input::LoginTagged& tagged) { prober_.login_tags().take(tagged); }
  void on(const input::ProbeResult& result);
  void on(const input::Start& start);
  void on(const input::Command& command);

  void conclude(const input::Command& command, Event done, unsigned traits);
  Event carry_out(const input::Command& command, const input::Reload& reload);
  Event carry_out(const input::Command& command, const api::Discover&);
  template <typename Request>
  auto carry_out(const input::Command& command, const Request& request);
  void refuse_bad_reload(const input::Configuration& configuration) const;
  Proposal propose_plan(const input::Configuration& configuration, bool allow_disruption) const;
  Settings in_force(Settings settings, const Plan& plan) const;
  void apply(const input::Configuration& configuration, bool allow_disruption);
  void note(std::string& failure, const std::string& cause);
  void run_deadlines();
  void survey_host();
  void read_meter(const Focus& focus);
  std::vector<Pin> without_retired(std::vector<Pin> pins) const;

  // In assessment.cpp.
  /// Gives the same result as assess_whole(), but looks at no more units than it must.
  void assess();
  void assess_whole(bool allow_disruption = false);
  void lay_out(Report& report, bool allow_disruption);
  void judge(const Report& before);
  Warnings own_warnings() const;

  Paths paths_;
  Settings settings_;
  Credentials credentials_;
  State state_;
  Report report_;
  Agenda agenda_;
  Deadline assessment_;
  Outbox outbox_{agenda_, assessment_, report_};

  // Each piece is given the part of the state that it may change.
  Piece piece_{agenda_, outbox_, settings_, state_};
  Network network_;
  Holds holds_{piece_, state_.story.holds};
  Prober prober_{piece_, state_.devices, credentials_, holds_};
  Health health_{piece_, state_.units, state_.story.down_since};
  Forwarding forwarding_{settings_, state_};
  ChangeLog change_log_{piece_, report_, state_.story};
  SensorWatch sensors_{piece_, state_.story};
  BmcLogs bmc_logs_{piece_};
  RdmaWatch rdma_{piece_};
  VipuWatch vipu_{piece_, state_.vipu, state_.story.silent_services};
  CardWatch cards_{piece_, state_.cards};
  IpuWatch ipus_{piece_, state_.story.ipu_errors};
  Meter meter_{piece_};
  Probation probation_{piece_, state_.story};
  Verdict verdict_{piece_, state_.story, holds_, probation_};
  Deadline next_survey_;
  Deadline next_metering_;

  std::vector<Unsaved> unsaved_;
  std::vector<std::string> pending_;
  std::vector<std::string> pending_moves_;
  std::optional<Error> settings_failure_;
  bool credentials_are_public_ = false;
  std::string save_failure_;
  std::string publish_failure_;
  std::string history_failure_;
  std::string metrics_failure_;
  std::string notifier_failures_;
};

}  // namespace gcipu
