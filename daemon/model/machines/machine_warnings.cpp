#include <fmt/compile.h>

#include "common/api/warning_table.hpp"
#include "common/text/text.hpp"
#include "daemon/model/machines/health.hpp"
#include "daemon/model/machines/slots.hpp"

namespace gcipu {
namespace {

class WarningFinder {
 public:
  WarningFinder(const State& state, const Settings& settings, const Paths& paths, Report& report)
      : state_(state), settings_(settings), paths_(paths), report_(report) {
    for (const Unit& unit : report.focus.of(units_)) {
      for (const auto& part : {unit.bmc, unit.gateway}) {
        if (device_of(part, devices_) != nullptr) parts_[part->mac] = &unit;
      }
    }
    for (const api::Unassigned& device : report.status.unassigned) parts_[device.mac] = nullptr;
  }

  void run() {
    if (is_switched_) {
      add_rack_warnings(state_, settings_, report_);
    } else {
      check_chain();
    }
    for (const size_t place : report_.focus.places) check_unit(units_[place], statuses_[place]);
    for (const auto& [mac, unit] : parts_) check_device(mac, unit);
    check_passwords();
    if (!is_switched_ && std::ranges::none_of(statuses_, &api::Unit::master))
      add(warn.no_master({}, settings_.master_unit));
  }

 private:
  void add(Warning warning) { report_.warnings.push_back(std::move(warning)); }

  std::string shown(const std::string& name) const {
    const LinkStatus* link = report_.link(name);
    return link != nullptr ? link->shown_name() : name;
  }

  static std::string title(const Unit* unit, const Device& device) {
    if (unit != nullptr)
      return fmt::format(FMT_COMPILE("unit {}'s {}"), unit->number, noun_for(device.role));
    return fmt::format("the {} at {}", noun_for(device.role), device.presence.address);
  }

  /// Finds the unit on whose cable this gateway answers in place of the unit's own.
  const Unit* unit_displaced_by(const Mac& mac, const Device& device) const {
    if (device.identity.cable.empty() || value_or_empty(parts_, mac) != nullptr) return nullptr;
    return find_where(units_, [&](const Unit& unit) {
      return unit.link == device.identity.cable && unit.gateway.has_value();
    });
  }

  /// The machines hang on one chain from the top, so a break silences every one below it. An RNIC
  /// that still answers shows that they have not lost their power.
  void check_chain() {
    if (const LinkStatus& link = report_.links.front(); link.state != LinkState::up)
      add(warn.no_management_carrier({management_}, link.shown_name()));
    const auto is_silent = [](const api::Unit& u) { return is_down(u.bmc) && is_down(u.gateway); };
    const auto above = std::ranges::find_if_not(statuses_, is_silent);
    const auto is_powered = [](const api::Unit& unit) {
      return unit.rnic.state == PartState::up && unit.state != UnitState::disabled;
    };
    if (std::none_of(statuses_.begin(), above, is_powered)) return;
    const api::Unit& top = *std::prev(above);
    highest_cut_off_ = top.unit;
    const auto cut_off = transformed(std::span(statuses_.begin(), above), &api::Unit::unit);
    add(warn.chain_broken({.unit = top.unit}, top.unit,
                          &top == &statuses_.front() ? "" : " or below", *top.bmc->down_since,
                          top.rnic.state == PartState::up
                              ? ""
                              : fmt::format("unit {}'s power, and ", top.unit),
                          above == statuses_.end() ? report_.links.front().shown_name()
                                                   : fmt::format("unit {}", above->unit))
            .on_link(management_)
            .for_units(cut_off));
  }

  void check_unit(const Unit& unit, const api::Unit& status) {
    const auto takes_its_place = [&](const auto& entry) {
      return !entry.second.is_down() && unit_displaced_by(entry.first, entry.second) == &unit;
    };
    const Subject subject{.unit = unit.number};
    if (!is_switched_ && std::ranges::any_of(devices_, takes_its_place))
      add(warn.new_machine(subject, unit.number, shown(unit.link)));
    if (unit.disabled) return;
    if (status.state == UnitState::off) add(warn.unit_off(subject, unit.number));
    check_cable(unit, status);
    // The warning about the chain is the highest unit's own.
    if (unit.number != highest_cut_off_) check_parts(unit, status);
  }

  void check_cable(const Unit& unit, const api::Unit& status) {
    const auto link = misplaced_on(unit, devices_);
    if (!link) return;
    const std::string machine = status.serial ? "--serial " + shell_word(*status.serial)
                                              : "--gateway-mac " + unit.gateway->mac.str();
    add(warn.cables_swapped({.unit = unit.number}, unit.number, shown(*link), shown(unit.home()),
                            machine));
  }

  /// In Direct Attach a newcomer's cable shows its place, and it has a warning of its own.
  std::optional<Mac> bmc_new_since(const std::string& time) const {
    const auto is_new = [&](const api::Unassigned& device) {
      return is_switched_ && device.role == Role::bmc && device.state == PartState::up &&
             report_.unassigned_since.at(device.mac) >= time;
    };
    const api::Unassigned* found = find_where(report_.status.unassigned, is_new);
    return found != nullptr ? std::optional(found->mac) : std::nullopt;
  }

  void check_parts(const Unit& unit, const api::Unit& status) {
    std::vector<std::string> silent;
    std::string since;
    const auto note = [&](Role role, const api::Part& part) {
      silent.emplace_back(noun_for(role));
      if (since.empty() || *part.down_since < since) since = *part.down_since;
    };
    const Subject subject{.unit = unit.number};
    const bool lacks_rnic = is_down(status.rnic) && status.rnic.reachable;
    if (is_down(status.bmc)) note(Role::bmc, *status.bmc);
    if (is_down(status.gateway)) note(Role::gateway, *status.gateway);
    if (!silent.empty()) {
      if (lacks_rnic && status.rnic.mac) note(Role::rnic, status.rnic);
      const auto& row = is_down(status.gateway) || lacks_rnic ? warn.part_down : warn.bmc_down;
      const auto newcomer =
          is_down(status.bmc) && is_down(status.gateway) ? bmc_new_since(since) : std::nullopt;
      add((newcomer ? warn.part_down_beside_newcomer(subject, unit.number, since, *newcomer)
                    : row(subject, unit.number, join(silent), since))
              .on_link(management_));
    }
    const LinkStatus* link = report_.link(unit.link);
    if (!lacks_rnic || link == nullptr) return;
    if (link->state != LinkState::up)
      add(warn.no_rdma_carrier(subject, link->shown_name(), unit.number).on_link(unit.link));
    if (status.rnic.mac)
      add(warn.rnic_down(subject, unit.number, *status.rnic.down_since).on_link(unit.link));
  }

  void check_device(const Mac& mac, const Unit* unit) {
    const Device& device = devices_.at(mac);
    if (device.is_down() || (unit != nullptr && unit->disabled)) return;
    const std::string who = title(unit, device);
    if (device.role == Role::bmc) check_bmc(mac, device, who);
    // A switched pod shares its management network with other makers' equipment.
    if (!is_switched_ && !device.identity.foreign_maker.empty())
      add(warn.other_maker({.mac = mac}, who, mac, device.identity.foreign_maker));
    if (device.trust.ssh_key.has_changed()) add(warn.ssh_key_changed({.mac = mac}, who, mac));
    if (!is_switched_ && device.role && unit == nullptr) check_unassigned(mac, device, who);
  }

  void check_bmc(const Mac& mac, const Device& bmc, const std::string& who) {
    const Subject subject{.mac = mac};
    const std::string& serial = bmc.identity.serial;
    const LoginState login = bmc.login.state;
    if (const std::string& twin = bmc.trust.twin_certificate; !twin.empty())
      add(warn.duplicate_mac(subject, mac, bmc.trust.certificate.known, twin));
    if (login == LoginState::unanswered) add(warn.logins_unanswered(subject, who));
    if (login == LoginState::certificate_changed) add(warn.certificate_changed(subject, who, mac));
    if (login == LoginState::must_change_password)
      add(warn.password_change_required(subject, who, bmc.presence.address, paths_.credentials));
    if (!bmc.reading.trouble.empty()) add(warn.bmc_unreadable(subject, who, bmc.reading.trouble));
    if (login == LoginState::ok && bmc.identity.has_been_read && serial.empty())
      add(warn.no_serial(subject, who, mac));
    if (const Mac* twin = find_value(report_.namesakes, mac))
      add(warn.duplicate_serial(subject, who, serial, *twin, mac));
  }

  /// One warning covers all the BMCs, since one edit mends them all.
  void check_passwords() {
    std::map<LoginState, std::vector<std::string>> bmcs;
    for (const auto& [mac, unit] : parts_) {
      const Device& device = devices_.at(mac);
      const LoginState login = device.login.state;
      // An observer does its work without a password.
      const bool lacks_one = login == LoginState::no_password && !settings_.is_observer();
      if (device.is_down() || (login != LoginState::refused && !lacks_one)) continue;
      bmcs[login].push_back(device.presence.address.str());
      if (unit != nullptr) report_.troubled.insert(unit->number);
    }
    const std::string& path = paths_.credentials;
    if (bmcs.contains(LoginState::no_password)) add(warn.no_password({}, path));
    if (const auto& refusing = bmcs[LoginState::refused]; !refusing.empty())
      add(warn.password_refused({}, counted(refusing.size(), "BMC"), join(refusing), path));
    // A silent BMC cannot show that either has ended.
    const auto is_unasked = [](const api::Unit& u) {
      return u.state != UnitState::disabled && is_down(u.bmc);
    };
    if (std::ranges::any_of(report_.units_in_focus(), is_unasked))
      append(report_.hidden, Warnings{{&warn.no_password}, {&warn.password_refused}});
  }

  void check_unassigned(const Mac& mac, const Device& device, const std::string& who) {
    if (!device.is_up() || unit_displaced_by(mac, device) != nullptr) return;
    const bool is_bmc = device.role == Role::bmc;
    if (!device.trust.admitted)
      return add(
          warn.stranger({.mac = mac}, who, mac, is_bmc ? ", so it is sent no password" : ""));
    // Without a login nothing could have joined it, and that has its own warning.
    if (is_bmc && device.login.state != LoginState::ok) return;
    // Its serial is still on the way.
    if (is_bmc && !device.identity.has_been_read && device.reading.trouble.empty()) return;
    add(warn.unassigned({.mac = mac}, who,
                        is_bmc ? "no gateway names its serial" : "it answers on no RDMA cable",
                        name_of(*device.role), mac));
  }

  const State& state_;
  const Settings& settings_;
  const Paths& paths_;
  Report& report_;
  const Units& units_ = state_.units;
  const Devices& devices_ = state_.devices;
  const std::vector<api::Unit>& statuses_ = report_.status.units;
  const bool is_switched_ = settings_.is_switched();
  /// The devices of the units in focus, each with its unit, and those that have none.
  std::map<Mac, const Unit*> parts_;
  const std::string& management_ = report_.links.front().plan.name;
  /// The highest unit below a break in the chain, or 0.
  int highest_cut_off_ = 0;
};

}  // namespace

void add_machine_warnings(const State& state, const Settings& settings, const Paths& paths,
                          Report& report) {
  WarningFinder(state, settings, paths, report).run();
}

}  // namespace gcipu
