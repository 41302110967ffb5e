#include "daemon/model/model.hpp"

#include "common/api/warning_table.hpp"
#include "common/base/names.hpp"
#include "common/text/text.hpp"
#include "daemon/model/commands/commands.hpp"
#include "daemon/model/commands/partition_records.hpp"
#include "daemon/model/machines/assembly.hpp"
#include "daemon/model/machines/logins.hpp"
#include "daemon/model/machines/maintenance.hpp"
#include "daemon/model/watch/warning_order.hpp"

namespace gcipu {

namespace {

template <typename... Command>
bool holds_one_of(const input::Command::Action& action) {
  return (std::holds_alternative<Command>(action) || ...);
}

/// An observer may change only what it alone knows.
void refuse_as_observer(const input::Command::Action& action) {
  if (holds_one_of<api::Trust, api::OfferHostKey, api::SetUnitEnabled, api::ForgetLease,
                   api::Discover, api::ReadBmcs, api::DisableUnit, api::RecordAccess,
                   api::RecordPartitions, api::ForgetCard, api::HoldUnits, input::Reload>(action))
    return;
  throw Error("this host only observes the pod",
              "run that on the pod's manager, as with `gcctl -H HOST`");
}

bool can_change_cluster(const input::Command::Action& action) {
  return holds_one_of<api::AssignUnit, api::ReassignUnit, api::UnassignUnit, api::ReplaceUnit,
                      api::SetUnitEnabled, api::DisableUnit>(action);
}

std::string first_few(const std::vector<std::string>& changes) {
  constexpr ptrdiff_t most = 4;
  if (std::ssize(changes) <= most) return join(changes, "; ");
  return fmt::format("{}; and {} more", fmt::join(changes.begin(), changes.begin() + most, "; "),
                     std::ssize(changes) - most);
}

}  // namespace

Model::Model(Paths paths, State state, uint32_t seed)
    : context_{std::move(paths), std::move(state), std::minstd_rand(seed)} {}

Effects Model::handle(const Input& input, Moment moment) {
  context_.now = moment.now;
  context_.wall = moment.wall;
  std::visit([this](const auto& particular) { on(particular); }, input);
  while (context_.wake_at <= context_.now) run_deadlines();
  return std::exchange(context_.effects, {});
}

void Model::run_deadlines() {
  context_.wake_at = Time::max();
  // The assessment comes first, because a new BMC's next probe depends on its being admitted.
  if (context_.is_due(context_.assessment)) assess();
  network_.run_deadlines();
  prober_.run_deadlines();
  health_.run_deadlines();
  holds_.run_deadlines();
  change_log_.run_deadlines();
  sensors_.run_deadlines();
  vipu_.run_deadlines();
  if (context_.is_due(next_survey_)) survey_host();
}

void Model::survey_host() {
  effect::SurveyHost survey;
  for (const LinkStatus& link : report().links) {
    if (link.plan.role == LinkRole::rdma && link.is_ours())
      survey.rdma_links.push_back(link.nic.name);
  }
  context_.emit(std::move(survey));
}

void Model::on(const input::HostSurveyed& host) {
  rdma_.take(host.rdma_errors);
  vipu_.note_partition_file(host.has_partition_file);
  cards_.take(host.cards);
  context_.set(next_survey_, std::chrono::seconds(20));
}

std::vector<std::string> Model::pending() const {
  std::vector<std::string> all = pending_;
  append(all, pending_moves_);
  return all;
}

void Model::assess_pod(Report& report, bool allow_disruption) {
  State& state = context_.state;
  network_.note_presence();
  assemble_units(context_);
  pending_moves_ = context_.fabric().settle_parts(context_, allow_disruption);
  const auto pins = context_.pins_in_force();
  assign_logins(state, context_.credentials, pins, prober_.login_tags());
  end_overdue_key_changes(state, context_.now);
  network_.update();
  prober_.follow(pins, network_.management().nic.name);

  report = {.links = network_.keeper().links(), .warnings = own_warnings()};
  holds_.follow_machines();
  health_.assess(report);
  append(report.warnings, network_.warnings());
  add_machine_warnings(context_, pins, report);
  sensors_.assess(report);
  vipu_.assess(report);
  forwarding_.assess(network_.keeper().kernel(), report);
}

void Model::assess(bool allow_disruption) {
  context_.assessment = {};
  Report report;
  if (state().links.plan.links.empty()) {
    prober_.follow({}, "");
    report.status = {.forwarding = {.allowed = false}, .fabric = api::FabricKind::none};
    report.warnings = own_warnings();
  } else {
    assess_pod(report, allow_disruption);
  }
  cards_.assess(report);
  if (!metrics_failure_.empty())
    report.warnings.push_back(warn.metrics_port_in_use({}, metrics_failure_));
  show_warnings(report);
  verdict_.assess(report, context_.awaited, context_.wall);

  const Report before = std::exchange(context_.report, std::move(report));
  sensors_.compare_with(before);
  change_log_.compare_with(before);
  context_.is_resuming = !context_.awaited.empty();
  context_.save();
  context_.emit(effect::Assessed{});
}

Warnings Model::own_warnings() const {
  const Paths& paths = context_.paths;
  Warnings warnings;
  if (const std::string& damage = state().story.damage; !damage.empty())
    warnings.push_back(warn.state_damaged({}, damage));
  if (!save_failure_.empty())
    warnings.push_back(warn.state_not_saved({}, save_failure_, paths.state_dir));
  if (!publish_failure_.empty())
    warnings.push_back(warn.config_not_saved({}, publish_failure_, paths.state_dir));
  if (!history_failure_.empty())
    warnings.push_back(warn.history_not_saved({}, history_failure_, paths.state_dir));
  append(warnings, maintenance_warnings(context_.state));
  if (settings_failure_)
    warnings.push_back(
        warn.settings_refused({}, settings_failure_->what(), settings_failure_->fix()));
  if (!pending_.empty()) warnings.push_back(warn.change_pending({}, join(pending_, "; ")));
  if (!pending_moves_.empty())
    warnings.push_back(warn.moves_pending({.number = 1}, first_few(pending_moves_)));
  if (credentials_are_public_) warnings.push_back(warn.credentials_exposed({}, paths.credentials));
  return warnings;
}

void Model::note(std::string& failure, const std::string& cause) {
  if (std::exchange(failure, cause) != cause) context_.changed();
}

void Model::on(const input::Refresh&) {
  if (context_.assessment.is_set()) assess();
}

void Model::on(const input::ReplyNotSent& reply) {
  --context_.counters.sent[reply.type];
  ++context_.counters.dropped[dhcp::Drop::send_failed];
}

void Model::on(const input::PortsFailed& ports) {
  forwarding_.note_failures(ports);
  // The last report took these ports to be open.
  assess();
}

void Model::on(const input::StateSaved& saved) {
  note(save_failure_, saved.failure);
  if (saved.failure.empty()) context_.saved_revision = saved.revision;
  std::erase_if(unsaved_, [&](const Unsaved& command) {
    if (command.revision > saved.revision) return false;
    effect::Answer answer{command.request, command.message};
    if (!saved.failure.empty()) {
      answer.outcome =
          Error(ErrorKind::not_saved,
                "the change is in force, but a restart would lose it: " + saved.failure,
                "make room on that disk; the daemon keeps trying to save");
    }
    context_.emit(std::move(answer));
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
  bmc_logs_.copy(bmc, *health);
}

void Model::on(const input::Start& start) {
  const auto go_on_despite = [this](const Error& error, const char* consequence) {
    settings_failure_ = Error(fmt::format("{}; {}", error.what(), consequence), error.fix());
  };
  const input::Configuration& configuration = start.configuration;
  if (!start.state_damage.empty()) context_.state.story.damage = start.state_damage;
  context_.settings = configuration.settings;
  context_.credentials = configuration.credentials;
  credentials_are_public_ = configuration.credentials_are_public;
  // Addresses need no password, and a pod must not stay dark for want of one.
  if (configuration.failure) go_on_despite(*configuration.failure, "no password is in force");
  network_.start();
  health_.start();
  sensors_.start();
  change_log_.start();
  try {
    apply(configuration, /*allow_disruption=*/false);
  } catch (const UnknownLink& slip) {
    go_on_despite(slip, "the links are served as before");
    context_.settings.role = state().links.plan.role;
    network_.follow_plan(configuration.host);
  }
  assess();
  survey_host();
}

void Model::on(const input::Command& command) {
  // A command is judged by the present, not by the last assessment.
  on(input::Refresh{});
  try {
    if (settings().is_observer()) refuse_as_observer(command.action);
    if (pass_to_prober(command)) return;
    if (const auto* hold = std::get_if<api::HoldUnits>(&command.action)) {
      if (holds_.hold(*hold, command.user)) assess();
      return context_.emit(effect::Answer{
          command.request, hold->units.empty() ? "the hold has ended" : "the units are held"});
    }
    if (const auto* listing = std::get_if<api::RecordPartitions>(&command.action)) {
      // A scheduler lists them all the time, so only what has changed is logged.
      record_partitions(context_, listing->partitions);
      assess();
      return unsaved_.push_back({context_.revision, command.request, "the partitions are noted"});
    }
    Event done = carry_out(command);
    context_.log_change(done, command.user);
    assess();
    if (can_change_cluster(command.action))
      done.message += vipu_.advice_after_change(done.unit.value_or(0));
    unsaved_.push_back({context_.revision, command.request, done.message});
  } catch (const Error& error) {
    context_.emit(effect::Answer{command.request, error});
  }
}

bool Model::pass_to_prober(const input::Command& command) {
  if (const auto* power = std::get_if<api::SetPower>(&command.action)) {
    prober_.request_switch(command, power->target, {.on = power->on, .hard = power->hard == true});
    assess();
  } else if (const auto* light = std::get_if<api::Locate>(&command.action)) {
    prober_.request_switch(command, light->target, {.on = light->on, .is_locator = true});
  } else if (const auto* change = std::get_if<api::ChangeBmcPassword>(&command.action)) {
    prober_.request_password_change(command, change->target);
  } else if (std::holds_alternative<api::ReadBmcs>(command.action)) {
    prober_.read_bmcs(command);
  } else {
    return false;
  }
  return true;
}

Event Model::carry_out(const input::Command& command) {
  if (const auto* files = std::get_if<input::Reload>(&command.action)) return reload(*files);
  if (const auto* card = std::get_if<api::ForgetCard>(&command.action))
    return cards_.forget(card->address);
  if (std::holds_alternative<api::Discover>(command.action)) {
    prober_.probe_again();
    network_.discover();
    vipu_.check_now();
    if (next_survey_.is_set()) context_.set(next_survey_, {});
    return {.name = "discover", .message = "every device is being probed again"};
  }
  return Commands{context_, context_.state, network_, command.user}.run(command.action);
}

Event Model::reload(const input::Reload& reload) {
  const input::Configuration& configuration = reload.configuration;
  if (reload.allow_disruption) refuse_under_lock(state());
  credentials_are_public_ = configuration.credentials_are_public;
  context_.state.story.damage.clear();
  try {
    if (configuration.failure) throw Error(*configuration.failure);
    if (state().maintenance && configuration.settings.units != settings().units)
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
  const Proposal proposal = propose(state(), configuration.settings, kernel);
  network_.adopt(allow_disruption ? proposal.with_consent : proposal.without_consent,
                 proposal.renames, kernel);
  pending_ = allow_disruption ? std::vector<std::string>() : proposal.disruptions;
  context_.settings = configuration.settings;
  // A change of role is part of the plan, and may be waiting for consent.
  context_.settings.role = state().links.plan.role;
  context_.credentials = configuration.credentials;
  network_.follow_plan(configuration.host);
}

}  // namespace gcipu
