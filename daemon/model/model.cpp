#include "daemon/model/model.hpp"

#include "common/api/warning_table.hpp"
#include "common/base/names.hpp"
#include "common/text/text.hpp"
#include "daemon/model/commands/commands.hpp"
#include "daemon/model/machines/assembly.hpp"
#include "daemon/model/machines/logins.hpp"
#include "daemon/model/machines/maintenance.hpp"
#include "daemon/model/watch/capacity.hpp"
#include "daemon/model/watch/warning_order.hpp"

namespace gcipu {

namespace {

std::string first_few(const std::vector<std::string>& changes) {
  constexpr ptrdiff_t most = 4;
  if (std::ssize(changes) <= most) return join(changes, "; ");
  return fmt::format("{}; and {} more", fmt::join(changes.begin(), changes.begin() + most, "; "),
                     std::ssize(changes) - most);
}

}  // namespace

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
    read_meter();
    meter_.hand_over();
    // A card's error ends when its reading has grown old.
    const auto is_cards = [](const api::Warning& one) {
      return is_warning(one, warn.card_ipu_error) && !one.unit;
    };
    if (std::ranges::any_of(report_.status.warnings, is_cards)) outbox_.changed();
  }
}

void Model::read_meter() {
  meter_.follow(report_, sensors_.vitals(), ipus_.list(report_.status).ipus);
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
  if (configuration.failure) throw Error(*configuration.failure);
  Proposal proposal = propose(state_, configuration.settings, configuration.host.kernel);
  if (proposal.without_consent.links.empty()) return proposal.disruptions;
  State trial = state_;
  rename_links(trial, proposal.renames);
  adopt_plan(trial, proposal.without_consent);
  Settings settings = configuration.settings;
  settings.units = without_retired(std::move(settings.units));
  settings.role = trial.links.plan.role;
  assemble_units(trial, settings);
  append(proposal.disruptions,
         fabric_of(trial).settle_parts(trial, settings, agenda_.moment.now, /*has_consent=*/false));
  return proposal.disruptions;
}

std::vector<Pin> Model::without_retired(std::vector<Pin> pins) const {
  return filtered(std::move(pins),
                  [&](const Pin& pin) { return !contains(state_.retired_pins, pin); });
}

void Model::assess_pod(Report& report, bool allow_disruption) {
  network_.note_presence();
  settings_.units = without_retired(std::move(settings_.units));
  std::erase_if(state_.repairs, [&](const api::Repair& repair) {
    return find_by(state_.units, &Unit::number, repair.unit) == nullptr;
  });
  assemble_units(state_, settings_);
  pending_moves_ =
      fabric_of(state_).settle_parts(state_, settings_, agenda_.moment.now, allow_disruption);
  const auto pins = pins_in_force(state_, settings_);
  assign_logins(state_, credentials_, pins, prober_.login_tags());
  end_overdue_key_changes(state_, agenda_.moment.now);
  network_.update();
  prober_.follow(pins, network_.management().nic.name);

  report = {.links = network_.keeper().links(), .warnings = own_warnings()};
  holds_.follow_machines();
  health_.assess(report);
  report.status.holds = holds_.list();
  append(report.warnings, network_.warnings());
  add_machine_warnings(state_, settings_, paths_, pins, report);
  sensors_.assess(report);
  vipu_.assess(report);
  forwarding_.assess(network_.keeper().kernel(), report);
}

void Model::assess(bool allow_disruption) {
  assessment_ = {};
  Report report;
  if (state_.links.plan.links.empty()) {
    prober_.follow({}, "");
    report.status = {.forwarding = {.allowed = false}, .fabric = api::FabricKind::none};
    report.warnings = own_warnings();
  } else {
    assess_pod(report, allow_disruption);
  }
  cards_.assess(report);
  ipus_.assess(report);
  if (!metrics_failure_.empty())
    report.warnings.push_back(warn.metrics_port_in_use({}, metrics_failure_));
  show_warnings(report);
  verdict_.assess(report);
  show_partitions(state_.partitions, report);
  assess_capacity(report);

  const Report before = std::exchange(report_, std::move(report));
  sensors_.compare(before, report_);
  change_log_.compare_with(before);
  if (!next_metering_.is_set() || before.status.capacity != report_.status.capacity ||
      before.status.partitions != report_.status.partitions)
    read_meter();
  outbox_.save();
  outbox_.emit(effect::Assessed{});
}

Warnings Model::own_warnings() const {
  Warnings warnings;
  if (const std::string& damage = state_.story.damage; !damage.empty())
    warnings.push_back(warn.state_damaged({}, damage));
  if (!save_failure_.empty())
    warnings.push_back(warn.state_not_saved({}, save_failure_, paths_.state_dir));
  if (!publish_failure_.empty())
    warnings.push_back(warn.config_not_saved({}, publish_failure_, paths_.state_dir));
  if (!history_failure_.empty())
    warnings.push_back(warn.history_not_saved({}, history_failure_, paths_.state_dir));
  append(warnings, maintenance_warnings(state_));
  if (settings_failure_)
    warnings.push_back(
        warn.settings_refused({}, settings_failure_->what(), settings_failure_->fix()));
  if (!pending_.empty()) warnings.push_back(warn.change_pending({}, join(pending_, "; ")));
  if (!pending_moves_.empty())
    warnings.push_back(warn.moves_pending({.number = 1}, first_few(pending_moves_)));
  if (!notifier_failures_.empty()) warnings.push_back(warn.notifier_failed({}, notifier_failures_));
  if (credentials_are_public_) warnings.push_back(warn.credentials_exposed({}, paths_.credentials));
  return warnings;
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
  assess();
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
  assess();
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
  assess();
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
    if (configuration.failure) throw Error(*configuration.failure);
    if (state_.maintenance && without_retired(configuration.settings.units) != settings_.units)
      throw Error("\"units\" cannot change while the pod is locked", maintenance_fix);
    apply(configuration, reload.allow_disruption);
  } catch (const Error& error) {
    settings_failure_ =
        Error(error.kind(), fmt::format("{}; nothing has changed", error.what()), error.fix());
    network_.keeper().read_soon();
    assess();
    throw Error(*settings_failure_);
  }
  settings_failure_.reset();
  assess(reload.allow_disruption);
  std::string message = "the settings are reloaded";
  if (reload.allow_disruption) message += ", with disruption allowed";
  if (!pending().empty()) message += ", apart from " + counted(pending().size(), "pending change");
  return {.name = "reloaded", .message = message};
}

/// If it throws, nothing has changed.
void Model::apply(const input::Configuration& configuration, bool allow_disruption) {
  const KernelView& kernel = configuration.host.kernel;
  const Proposal proposal = propose(state_, configuration.settings, kernel);
  network_.adopt(allow_disruption ? proposal.with_consent : proposal.without_consent,
                 proposal.renames, kernel);
  pending_ = allow_disruption ? std::vector<std::string>() : proposal.disruptions;
  settings_ = configuration.settings;
  std::erase_if(state_.retired_pins,
                [&](const Pin& pin) { return !contains(settings_.units, pin); });
  settings_.units = without_retired(std::move(settings_.units));
  // A change of role is part of the plan, and may be waiting for consent.
  settings_.role = state_.links.plan.role;
  credentials_ = configuration.credentials;
  network_.follow_plan(configuration.host);
}

}  // namespace gcipu
