#include "daemon/model/model.hpp"

#include "common/api/warning_table.hpp"
#include "common/base/names.hpp"
#include "common/text/text.hpp"
#include "daemon/model/commands/commands.hpp"
#include "daemon/model/machines/assembly.hpp"
#include "daemon/model/machines/maintenance.hpp"

namespace gcipu {

Model::Model(Paths paths, State state, uint32_t seed)
    : paths_(std::move(paths)), state_(std::move(state)), network_(piece_, state_, seed) {}

Effects Model::handle(const Input& input, Moment moment) {
  agenda_.moment = moment;
  std::visit([this](const auto& particular) { on(particular); }, input);
  while (agenda_.wake_at <= moment.now) run_deadlines();
  return outbox_.take();
}

void Model::run_deadlines() {
  agenda_.wake_at = Time::max();
  // The assessment comes first, because a new BMC's next probe depends on its being admitted.
  if (agenda_.is_due(assessment_)) assess();
  network_.run_deadlines();
  prober_.run_deadlines();
  health_.run_deadlines();
  holds_.run_deadlines();
  change_log_.run_deadlines();
  sensors_.run_deadlines();
  vipu_.run_deadlines();
  probation_.run_deadlines();
  if (agenda_.is_due(next_survey_)) survey_host();
  if (agenda_.is_due(next_metering_)) {
    read_meter(Focus::on_all(state_.units.size()));
    meter_.hand_over();
    // A card's error ends when its reading has grown old.
    const auto is_cards = [](const api::Warning& one) {
      return is_warning(one, warn.card_ipu_error) && !one.unit;
    };
    if (std::ranges::any_of(report_.status.warnings, is_cards)) outbox_.changed();
  }
}

void Model::read_meter(const Focus& focus) {
  meter_.follow(report_, focus, sensors_.vitals(focus), ipus_.list(report_.status, focus).ipus);
  if (!next_metering_.is_set()) agenda_.set(next_metering_, std::chrono::seconds(10));
}

void Model::survey_host() {
  effect::SurveyHost survey;
  for (const LinkStatus& link : report_.links) {
    if (link.plan.role == LinkRole::rdma && link.is_ours())
      survey.rdma_links.push_back(link.nic.name);
  }
  outbox_.emit(std::move(survey));
}

void Model::on(const input::HostSurveyed& host) {
  rdma_.take(host.rdma_errors);
  vipu_.note_partition_file(host.has_partition_file);
  cards_.take(host.cards);
  note(notifier_failures_, host.notifier_failures);
  agenda_.set(next_survey_, std::chrono::seconds(20));
}

std::vector<std::string> Model::pending() const {
  std::vector<std::string> all = pending_;
  append(all, pending_moves_);
  return all;
}

std::vector<std::string> Model::pending_after(const input::Configuration& configuration) const {
  refuse_bad_reload(configuration);
  Proposal proposal = propose_plan(configuration, /*allow_disruption=*/false);
  if (proposal.without_consent.links.empty()) return proposal.disruptions;
  State trial = state_;
  rename_links(trial, proposal.renames);
  adopt_plan(trial, proposal.without_consent);
  const Settings settings = in_force(configuration.settings, trial.links.plan);
  assemble_units(trial, settings);
  append(proposal.disruptions,
         fabric_of(trial).settle_parts(trial, settings, agenda_.moment.now, /*has_consent=*/false));
  return proposal.disruptions;
}

void Model::refuse_bad_reload(const input::Configuration& configuration) const {
  if (configuration.failure) throw Error(*configuration.failure);
  if (state_.maintenance && without_retired(configuration.settings.units) != settings_.units)
    throw Error("\"units\" cannot change while the pod is locked", maintenance_fix);
}

Proposal Model::propose_plan(const input::Configuration& configuration,
                             bool allow_disruption) const {
  const KernelView& kernel = configuration.host.kernel;
  Proposal proposal = propose(state_, configuration.settings, kernel);
  network_.check(proposal.plan(allow_disruption), proposal.renames, kernel);
  return proposal;
}

Settings Model::in_force(Settings settings, const Plan& plan) const {
  settings.units = without_retired(std::move(settings.units));
  // A change of role is part of the plan, and may be waiting for consent.
  settings.role = plan.role;
  return settings;
}

std::vector<Pin> Model::without_retired(std::vector<Pin> pins) const {
  return filtered(std::move(pins),
                  [&](const Pin& pin) { return !contains(state_.retired_pins, pin); });
}

void Model::note(std::string& failure, const std::string& cause) {
  if (std::exchange(failure, cause) != cause) outbox_.changed();
}

void Model::on(const input::Refresh&) {
  if (assessment_.is_set()) assess();
}

void Model::on(const input::PortsFailed& ports) {
  forwarding_.note_failures(ports);
  // The last report took these ports to be open.
  assess_whole();
}

void Model::on(const input::StateSaved& saved) {
  note(save_failure_, saved.failure);
  if (saved.failure.empty()) outbox_.note_saved(saved.revision);
  std::erase_if(unsaved_, [&](const Unsaved& command) {
    if (command.revision > saved.revision) return false;
    effect::Answer answer{command.request, command.message};
    if (!saved.failure.empty()) {
      answer.outcome =
          Error(ErrorKind::not_saved,
                "the change is in force, but a restart would lose it: " + saved.failure,
                "make room on that disk; the daemon keeps trying to save");
    }
    outbox_.emit(std::move(answer));
    return true;
  });
  network_.send_saved_replies();
  prober_.note_save(saved);
}

void Model::on(const input::ProbeResult& result) {
  if (std::holds_alternative<input::ReadyToSwitch>(result.finding)) on(input::Refresh{});
  const auto* health = std::get_if<input::HealthRead>(&result.finding);
  if (!prober_.receive(result) || health == nullptr) return;
  const Mac& bmc = result.probe.mac;
  if (sensors_.take(bmc, *health)) prober_.confirm_health(bmc);
  bmc_logs_.copy(bmc, *health, credentials_);
}

void Model::on(const input::Start& start) {
  const auto go_on_despite = [this](const Error& error, const char* consequence) {
    settings_failure_ = Error(fmt::format("{}; {}", error.what(), consequence), error.fix());
  };
  const input::Configuration& configuration = start.configuration;
  if (!start.state_damage.empty()) state_.story.damage = start.state_damage;
  settings_ = configuration.settings;
  credentials_ = configuration.credentials;
  credentials_are_public_ = configuration.credentials_are_public;
  // Addresses need no password, and a pod must not stay dark for want of one.
  if (configuration.failure) go_on_despite(*configuration.failure, "no password is in force");
  network_.start();
  holds_.start();
  health_.start();
  sensors_.start();
  change_log_.start();
  try {
    apply(configuration, /*allow_disruption=*/false);
  } catch (const UnknownLink& slip) {
    go_on_despite(slip, "the links are served as before");
    settings_.role = state_.links.plan.role;
    network_.follow_plan(configuration.host);
  }
  assess_whole();
  survey_host();
}

template <typename Request>
auto Model::carry_out(const input::Command& command, const Request& request) {
  return Commands{command, agenda_.moment, paths_,  settings_,  credentials_,
                  report_, state_,         outbox_, network_,   prober_,
                  holds_,  cards_,         vipu_,   probation_, ipus_}(request);
}

void Model::on(const input::Command& command) {
  // A command is judged by the present, not by the last assessment.
  on(input::Refresh{});
  const unsigned traits = input::command_traits.at(command.action.index());
  const auto run = [&](const auto& request) {
    if constexpr (std::is_void_v<decltype(this->carry_out(command, request))>) {
      this->carry_out(command, request);
      this->on(input::Refresh{});
    } else {
      this->conclude(command, this->carry_out(command, request), traits);
    }
  };
  try {
    if (settings_.is_observer() && (traits & input::observer_may) == 0) {
      throw Error("this host only observes the pod",
                  "run that on the pod's manager, as with `gcctl -H HOST`");
    }
    if ((traits & input::refused_under_lock) != 0) refuse_under_lock(state_);
    std::visit(run, command.action);
  } catch (const Error& error) {
    outbox_.emit(effect::Answer{command.request, error});
  }
}

void Model::conclude(const input::Command& command, Event done, unsigned traits) {
  if (!done.name.empty()) outbox_.log_change(done, command.user);
  (traits & input::keeps_layout) != 0 ? assess() : assess_whole();
  if ((traits & input::changes_cluster) != 0)
    done.message += vipu_.advice_after_change(report_, done.unit.value_or(0));
  unsaved_.push_back({outbox_.revision(), command.request, std::move(done.message)});
}

Event Model::carry_out(const input::Command& /*command*/, const api::Discover&) {
  prober_.probe_again();
  network_.discover();
  vipu_.check_now();
  if (next_survey_.is_set()) agenda_.set(next_survey_, {});
  return {.name = "discover", .message = "every device is being probed again"};
}

Event Model::carry_out(const input::Command& /*command*/, const input::Reload& reload) {
  const input::Configuration& configuration = reload.configuration;
  if (reload.allow_disruption) refuse_under_lock(state_);
  credentials_are_public_ = configuration.credentials_are_public;
  state_.story.damage.clear();
  try {
    refuse_bad_reload(configuration);
    apply(configuration, reload.allow_disruption);
  } catch (const Error& error) {
    settings_failure_ =
        Error(error.kind(), fmt::format("{}; nothing has changed", error.what()), error.fix());
    network_.keeper().read_soon();
    assess_whole();
    throw Error(*settings_failure_);
  }
  settings_failure_.reset();
  assess_whole(reload.allow_disruption);
  std::string message = "the settings are reloaded";
  if (reload.allow_disruption) message += ", with disruption allowed";
  if (!pending().empty()) message += ", apart from " + counted(pending().size(), "pending change");
  return {.name = "reloaded", .message = message};
}

/// If it throws, nothing has changed.
void Model::apply(const input::Configuration& configuration, bool allow_disruption) {
  const Proposal proposal = propose_plan(configuration, allow_disruption);
  network_.adopt(proposal.plan(allow_disruption), proposal.renames);
  pending_ = allow_disruption ? std::vector<std::string>() : proposal.disruptions;
  std::erase_if(state_.retired_pins,
                [&](const Pin& pin) { return !contains(configuration.settings.units, pin); });
  settings_ = in_force(configuration.settings, state_.links.plan);
  credentials_ = configuration.credentials;
  network_.follow_plan(configuration.host);
}

}  // namespace gcipu
