// How the Model works out its report. After most changes it looks only at a few units.
#include "common/api/warning_table.hpp"
#include "common/text/text.hpp"
#include "daemon/model/machines/assembly.hpp"
#include "daemon/model/machines/logins.hpp"
#include "daemon/model/machines/maintenance.hpp"
#include "daemon/model/model.hpp"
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

void note_troubled(Report& report) {
  for (const api::Unit& unit : report.units_in_focus()) {
    if (unit.state != UnitState::ready || unit.out_of_service || unit.rnic.down_since ||
        report.awaits_part_of(unit))
      report.troubled.insert(unit.unit);
  }
  for (const Warnings* warnings : {&report.warnings, &report.hidden}) {
    for (const Warning& warning : *warnings) {
      const Subject& about = warning.subject;
      if (const api::Unit* unit = report.unit_of({.mac = about.mac, .unit = about.unit}))
        report.troubled.insert(unit->unit);
      report.troubled.insert(warning.units.begin(), warning.units.end());
    }
  }
}

}  // namespace

void Model::assess_whole(bool allow_disruption) {
  assessment_ = {};
  outbox_.take_changes();
  Report report;
  if (state_.links.plan.links.empty()) {
    prober_.follow({}, "");
    report.status = {.forwarding = {.allowed = false}, .fabric = api::FabricKind::none};
  } else {
    lay_out(report, allow_disruption);
  }
  const Report before = std::exchange(report_, std::move(report));
  judge(before);
  // To read every meter takes as long as the assessment, and the next reading comes soon anyway.
  if (!next_metering_.is_set() || before.status.capacity != report_.status.capacity ||
      before.status.partitions != report_.status.partitions)
    read_meter(report_.focus);
  outbox_.save();
  outbox_.emit(effect::Assessed{});
}

void Model::assess() {
  auto units = outbox_.take_changes();
  if (!units || !report_.is_at_rest) return assess_whole();
  assessment_ = {};
  units->merge(std::exchange(report_.troubled, {}));
  report_.is_whole = false;
  report_.focus = {};
  report_.hidden.clear();
  report_.status.cards.clear();
  Report before{.awaited = report_.awaited};
  for (const int number : *units) {
    const Unit* unit = find_sorted(state_.units, &Unit::number, number);
    if (unit == nullptr) continue;
    report_.focus.places.push_back(static_cast<size_t>(unit - state_.units.data()));
    before.status.units.push_back(report_.status.units[report_.focus.places.back()]);
    network_.follow_parts(*unit);
    prober_.follow_parts(*unit);
  }
  judge(before);
  read_meter(report_.focus);
  outbox_.save_units(transformed(before.status.units, &api::Unit::unit));
  outbox_.emit(effect::Assessed{.is_whole = false});
}

void Model::lay_out(Report& report, bool allow_disruption) {
  const Time now = agenda_.moment.now;
  network_.note_presence();
  settings_.units = without_retired(std::move(settings_.units));
  std::erase_if(state_.repairs, [&](const api::Repair& repair) {
    return find_by(state_.units, &Unit::number, repair.unit) == nullptr;
  });
  assemble_units(state_, settings_);
  pending_moves_ = fabric_of(state_).settle_parts(state_, settings_, now, allow_disruption);
  const auto pins = pins_in_force(state_, settings_);
  assign_logins(state_, credentials_, pins, prober_.login_tags());
  const bool may_keys_change = end_overdue_key_changes(state_, now);
  network_.update();
  prober_.follow(pins, network_.management().nic.name);
  sensors_.forget_the_departed();

  report.links = network_.keeper().links();
  report.layout_warnings = network_.warnings();
  report.focus = Focus::on_all(state_.units.size());
  health_.lay_out(report);
  check_identities(state_, pins, report);
  forwarding_.lay_out(network_.keeper().kernel(), report);
  // In Direct Attach, which parts answer is evidence for which unit they are in.
  report.is_at_rest = state_.links.plan.is_switched() && pending_moves_.empty() &&
                      !may_keys_change && !network_.is_anything_moving() &&
                      !has_possible_heir(state_);
}

/// Works out all that is not layout. `before` has at least the units in focus, as they were.
void Model::judge(const Report& before) {
  report_.warnings = own_warnings();
  if (!report_.links.empty()) {
    holds_.follow_machines();
    health_.assess(report_);
    report_.status.holds = holds_.list();
    append(report_.warnings, report_.layout_warnings);
    add_machine_warnings(state_, settings_, paths_, report_);
    sensors_.assess(report_);
    vipu_.assess(report_);
  }
  cards_.assess(report_);
  ipus_.assess(report_);
  if (!metrics_failure_.empty())
    report_.warnings.push_back(warn.metrics_port_in_use({}, metrics_failure_));
  show_warnings(report_);
  verdict_.assess(report_);
  show_partitions(state_, report_);
  assess_capacity(report_);
  note_troubled(report_);

  sensors_.compare(before, report_);
  change_log_.compare_with(before);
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
  append(warnings, maintenance_warnings(state_, report_.focus));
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

}  // namespace gcipu
