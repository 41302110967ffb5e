#include "daemon/model/watch/vipu_watch.hpp"

#include "common/api/room.hpp"

namespace gcipu {
namespace {

constexpr int controller_key = 0;
constexpr int misses_to_warn = 3;
constexpr auto service_start_time = std::chrono::seconds(60);
constexpr auto port_interval = std::chrono::seconds(10);
constexpr auto port_retry_interval = std::chrono::seconds(3);

bool is_answering(const std::optional<api::Part>& part) {
  return part && part->address && part->state == PartState::up;
}

/// Returns null if the machine is in no unit.
const api::Unit* unit_of_member(const Report& report, const VipuMember& member) {
  return report.unit_of({.mac = member.gateway});
}

}  // namespace

std::vector<VipuMember> vipu_members(const Report& report, const std::vector<int>& units) {
  return transformed(std::set(units.begin(), units.end()), [&](int number) {
    const api::Unit* unit = report.unit_of({.unit = number});
    if (unit == nullptr || !unit->gateway) {
      throw Error(ErrorKind::not_found, fmt::format("there is no unit {} with a gateway", number),
                  "see `gcctl status`");
    }
    return VipuMember{number, unit->gateway->mac.value(), unit->rnic.address,
                      unit->gateway->address};
  });
}

void VipuWatch::note_partition_file(bool exists) {
  if (std::exchange(has_partition_file_, exists) != exists) outbox_.changed();
}

/// In a switched pod, the installer rebuilds nothing unasked.
const char* VipuWatch::rebuild_flag() const {
  return settings_.is_switched() ? " --rebuild-vipu" : "";
}

/// Until the controller has said which they are, it may have them all.
std::set<int> VipuWatch::own_partition_units() const {
  const api::Partition* own = find_where(state_.partitions, is_installers);
  if (own != nullptr && !own->units.empty()) return {own->units.begin(), own->units.end()};
  std::set<int> units;
  if (members_ && (own != nullptr || (has_partition_file_ && !state_.partitions_listed))) {
    for (const VipuMember& member : *members_) units.insert(member.unit);
  }
  return units;
}

void VipuWatch::follow_numbers(Report& report) {
  const std::set<int> were_silent = std::exchange(silent_, {});
  if (members_->empty()) return;
  if (were_silent.contains(controller_key) && !settings_.is_observer())
    silent_.insert(controller_key);
  std::vector<int>& numbers = report.status.vipu_units.emplace();
  for (VipuMember& member : *members_) {
    const api::Unit* unit = unit_of_member(report, member);
    if (unit == nullptr) continue;
    if (were_silent.contains(member.unit)) silent_.insert(unit->unit);
    member.unit = numbers.emplace_back(unit->unit);
    if (!member.gateway_address && unit->gateway) member.gateway_address = unit->gateway->address;
  }
  std::ranges::sort(numbers);
  std::ranges::stable_sort(*members_, {}, &VipuMember::unit);
}

/// A member whose number is beyond the pod has gone, and is never out of focus.
std::vector<VipuMember> VipuWatch::members_in_focus(const Report& report) const {
  const std::vector<VipuMember>& all = members_.value();
  if (report.is_whole) return all;
  const auto first_from = [&](int unit) {
    return std::ranges::lower_bound(all, unit, {}, &VipuMember::unit);
  };
  std::vector<VipuMember> members;
  for (const api::Unit& unit : report.units_in_focus())
    members.insert(members.end(), first_from(unit.unit), first_from(unit.unit + 1));
  members.insert(members.end(), first_from(report.status.expected + 1), all.end());
  return members;
}

void VipuWatch::add_differences(Report& report) const {
  std::map<std::string, std::vector<int>> units_by_cause;
  std::vector<int> changed;
  for (const VipuMember& member : members_in_focus(report)) {
    const api::Unit* unit = unit_of_member(report, member);
    const bool is_needed = report.own_partition_units.contains(member.unit);
    const char* cause = nullptr;
    if (unit == nullptr || !unit->gateway) {
      if (is_needed) cause = "no longer the same machine";
    } else if (unit->state == api::UnitState::disabled) {
      if (is_needed) cause = "disabled";
    } else if (unit->gateway->address && unit->gateway->address != member.gateway_address) {
      cause = "at another management address";
    } else if (unit->state == api::UnitState::ready && member.rnic && unit->rnic.address &&
               unit->rnic.address != member.rnic) {
      cause = "at another RDMA address";
    }
    if (cause == nullptr) continue;
    units_by_cause[cause].push_back(member.unit);
    changed.push_back(member.unit);
  }
  const auto causes =
      transformed(units_by_cause, [](auto& entry) { return units_are(entry.second, entry.first); });
  if (!causes.empty())
    report.warnings.push_back(
        warn.vipu_outdated({}, join(causes, "; "), rebuild_flag()).for_units(changed));
}

void VipuWatch::add_outsiders(Report& report) const {
  std::vector<int> outsiders;
  std::string trouble;
  for (const api::Unit& unit : report.units_in_focus()) {
    if (is_vipu_member(report.status, unit.unit) || !is_answering(unit.gateway) ||
        unit.state == api::UnitState::disabled)
      continue;
    outsiders.push_back(unit.unit);
    const ServiceRecord* record = find_value(state_.story.service, unit.gateway->mac.value());
    if (record != nullptr && !record->trouble.empty()) trouble = ": " + record->trouble;
  }
  if (!outsiders.empty())
    report.warnings.push_back(
        warn.not_in_vipu({}, units_are(outsiders, "not in V-IPU"), trouble, rebuild_flag())
            .for_units(outsiders));
}

void VipuWatch::add_mismatches(Report& report) const {
  const auto& wanted = state_.story.controller_version;
  std::map<std::string, std::vector<int>> units_by_version;
  for (const api::Unit& unit : report.units_in_focus()) {
    if (wanted && unit.agent && unit.agent->version && unit.agent->version != wanted &&
        unit.state != api::UnitState::disabled)
      units_by_version[*unit.agent->version].push_back(unit.unit);
  }
  for (const auto& [version, units] : units_by_version)
    report.warnings.push_back(warn.agent_mismatch({.number = units.front()},
                                                  units_are(units, "on V-IPU " + version), *wanted)
                                  .for_units(units));
}

void VipuWatch::admit(const Report& report, int unit) {
  if (!report.status.vipu_units || is_vipu_member(report.status, unit)) return;
  outbox_.changed();
  VipuMember newcomer = vipu_members(report, {unit}).front();
  if (VipuMember* old = find_by(*members_, &VipuMember::unit, unit)) {
    // Poplar's file has the address of the old machine's RNIC.
    if (report.own_partition_units.contains(unit)) newcomer.rnic = old->rnic;
    *old = newcomer;
  } else {
    members_->push_back(newcomer);
  }
}

std::string VipuWatch::advice_after_change(const Report& report, int unit) const {
  const api::Warning* outdated = find_where(
      report.status.warnings, [](auto& one) { return is_warning(one, warn.vipu_outdated); });
  if (outdated != nullptr) return "; V-IPU must be set up again, so " + outdated->fix;
  const Unit* changed = find_sorted(state_.units, &Unit::number, unit);
  if (!report.status.vipu_units || settings_.is_observer() || changed == nullptr ||
      changed->disabled || is_vipu_member(report.status, unit))
    return {};
  return "; no job can use it until it is in V-IPU, and `gcctl status` says what that takes";
}

void VipuWatch::watch(Services& before, const Report& report, int key,
                      std::vector<effect::CheckPort::Target> targets) {
  auto known = before.extract(key);
  if (known && known.mapped().targets == targets) {
    services_.insert(std::move(known));
    return;
  }
  Service& service = services_[key] = {std::move(targets), {}, now() + service_start_time};
  // What was running before the daemon started needs no time to start, and no second chance.
  if (report.is_resuming) service = {service.targets, {}, long_ago, misses_to_warn - 1};
  timetable_.set(key, service.next_check, {});
}

void VipuWatch::watch_services(Services& before, const Report& report) {
  const auto is_at_work = [&lock = state_.maintenance](const api::Unit& unit) {
    return unit.state != api::UnitState::disabled && !(lock && lock->covers(unit.unit));
  };
  for (const VipuMember& member : members_in_focus(report)) {
    const api::Unit* unit = unit_of_member(report, member);
    if (unit != nullptr && is_at_work(*unit) && is_answering(unit->rnic))
      watch(before, report, unit->unit,
            {{{*unit->rnic.address, ipuof_port}, unit->rnic.link.value_or("")}});
  }
  if (settings_.is_observer()) return;
  const api::Link& management = report.status.links.front();
  const api::Unit* master = report.master();
  if (settings_.is_switched()) {
    // The controller may listen on either address.
    watch(before, report, controller_key,
          {{{Ipv4{0x7f000001}, controller_port}, "lo"},
           {{management.address.address, controller_port}, management.name}});
  } else if (master != nullptr && is_at_work(*master) && is_answering(master->gateway)) {
    watch(before, report, controller_key,
          {{{*master->gateway->address, controller_port}, management.name}});
  }
}

/// A service is down until its port is found open, even while it cannot be asked.
void VipuWatch::add_silent_services(Report& report) {
  for (const int key : silent_) {
    Warnings& warnings = services_.contains(key) ? report.warnings : report.hidden;
    if (key != controller_key) {
      warnings.push_back(warn.ipuof_down({.unit = key}, key));
    } else if (settings_.is_switched()) {
      warnings.push_back(warn.controller_down({}, "this host"));
    } else {
      warnings.push_back(
          warn.controller_down({.unit = settings_.master_unit},
                               fmt::format("unit {}'s gateway", settings_.master_unit)));
    }
  }
}

/// An earlier release, or an admin by hand, may have set V-IPU up without saying so.
void VipuWatch::adopt_members(const Report& report) {
  if (members_ || !has_partition_file_ || report.status.state != api::PodState::ready) return;
  if (!report.is_whole) {
    outbox_.changed();
    return;
  }
  std::vector<int> ready;
  for (const api::Unit& unit : report.status.units) {
    if (unit.state == api::UnitState::ready) ready.push_back(unit.unit);
  }
  members_ = vipu_members(report, ready);
}

VipuWatch::Services VipuWatch::take_services_in_focus(const Report& report) {
  if (report.is_whole) return std::exchange(services_, {});
  Services taken;
  taken.insert(services_.extract(controller_key));
  for (const api::Unit& unit : report.units_in_focus()) taken.insert(services_.extract(unit.unit));
  return taken;
}

void VipuWatch::assess(Report& report) {
  const api::Unit* master = report.master();
  if (master != nullptr && master->state == api::UnitState::disabled)
    report.warnings.push_back(warn.master_disabled({.unit = master->unit}, master->unit));
  adopt_members(report);
  Services before = take_services_in_focus(report);
  if (members_ && report.is_whole) follow_numbers(report);
  report.own_partition_units = own_partition_units();
  for (api::Unit& unit : report.units_in_focus()) {
    if (const auto* record =
            unit.gateway ? find_value(state_.story.service, unit.gateway->mac.value()) : nullptr)
      unit.agent = record->agent;
  }
  add_mismatches(report);
  if (!members_) return;
  if (!members_->empty()) {
    if (!settings_.is_observer()) add_differences(report);
    if (!settings_.is_observer()) add_outsiders(report);
    watch_services(before, report);
  }
  add_silent_services(report);
}

void VipuWatch::check_now() {
  for (auto& [key, service] : services_) {
    if (service.next_check.is_set()) timetable_.set(key, service.next_check, {});
  }
}

void VipuWatch::run_deadlines() {
  for (const int key : timetable_.take_due()) {
    Service* service = find_value(services_, key);
    if (service != nullptr && agenda_.is_due(service->next_check))
      outbox_.emit(effect::CheckPort{key, service->targets});
  }
}

void VipuWatch::receive(const input::PortChecked& result) {
  Service* service = find_value(services_, result.check.key);
  if (service == nullptr || service->targets != result.check.targets) return;
  const int key = result.check.key;
  if (result.is_open) {
    service->misses = 0;
    service->expected_from = long_ago;
    if (silent_.erase(key) > 0) outbox_.changed_units({key});
  } else if (now() >= service->expected_from) {
    service->misses = std::min(service->misses + 1, misses_to_warn);
    if (service->misses == misses_to_warn && silent_.insert(key).second)
      outbox_.changed_units({key});
  }
  timetable_.set(key, service->next_check, result.is_open ? port_interval : port_retry_interval);
}

}  // namespace gcipu
