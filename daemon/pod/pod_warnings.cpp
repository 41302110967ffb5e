#include <algorithm>

#include "common/containers.hpp"
#include "common/serial.hpp"
#include "common/text.hpp"
#include "daemon/pod/health.hpp"

namespace gcipu {
namespace {

class WarningFinder {
 public:
  WarningFinder(const PodFacts& facts, const std::vector<UnitStatus>& units)
      : facts_(facts), units_(units) {}

  Warnings run() && {
    check_chain();
    for (const Pin& pin : facts_.pins) check_pin(pin);
    for (size_t i = 0; i < units_.size(); ++i) check_unit(facts_.roster.at(i), units_[i]);
    for (const auto& [mac, device] : facts_.devices) {
      const Unit* unit = unit_with(facts_.roster, mac);
      if (device.state == PartState::down || (unit != nullptr && unit->disabled)) continue;
      if (device.role == Role::bmc) check_bmc(mac, device);
      if (!device.foreign_maker.empty()) {
        warn("stranger", mac.str(),
             fmt::format("{} ({}) says that it is made by {}, so it is sent no password",
                         title(mac, device), mac, device.foreign_maker),
             fmt::format("unplug it; or, if a machine's label has that MAC, run `gcctl unit assign "
                         "N --bmc-mac {}`",
                         mac));
      }
      if (!device.seen_ssh_key.empty()) {
        warn("ssh-key-changed", mac.str(),
             title(mac, device) + " presents a new SSH key, so no tool logs in to it",
             fmt::format("if it was upgraded or reset, run `gcctl unit trust {}`", mac));
      }
      if (device.role != Role::unknown && unit == nullptr) check_unassigned(mac, device);
    }
    check_passwords();
    if (std::ranges::none_of(units_, &UnitStatus::master)) {
      warn("no-master", "", fmt::format("the master, unit {}, does not exist", facts_.master_unit),
           "set \"master_unit\" to a unit that does, and run `gcctl reload`");
    }
    return std::move(warnings_);
  }

 private:
  void warn(const char* code, std::string subject, std::string message, std::string fix) {
    warnings_.push_back({code, std::move(subject), std::move(message), std::move(fix)});
  }

  std::string shown(const std::string& link) const {
    const Cable* cable = find_value(facts_.cables, link);
    return cable != nullptr ? cable->shown_name : link;
  }

  std::string title(const Mac& mac, const Device& device) const {
    if (const Unit* unit = unit_with(facts_.roster, mac)) {
      return fmt::format("unit {}'s {}", unit->number, noun_for(device.role));
    }
    return fmt::format("the {} at {}", noun_for(device.role), device.address);
  }

  /// The unit whose cable this gateway is on, in place of the unit's own.
  const Unit* unit_displaced_by(const Mac& mac, const Device& device) const {
    if (device.cable.empty() || unit_with(facts_.roster, mac) != nullptr) return nullptr;
    return find_where(facts_.roster, [&](const Unit& unit) {
      return unit.link == device.cable && unit.gateway.has_value();
    });
  }

  static bool is_down(const std::optional<PartStatus>& part) {
    return part && part->state == PartState::down;
  }

  /// The machines hang on one chain from the top, so a break silences every one below it. An RNIC
  /// that still answers shows that it is not their power.
  void check_chain() {
    const auto is_silent = [](const UnitStatus& u) { return is_down(u.bmc) && is_down(u.gateway); };
    const auto above = std::ranges::find_if_not(units_, is_silent);
    const auto is_powered = [](const UnitStatus& unit) {
      return unit.rnic.state == PartState::up && unit.state != UnitState::disabled;
    };
    if (std::none_of(units_.begin(), above, is_powered)) return;
    const UnitStatus& top = *std::prev(above);
    highest_cut_off_ = top.number;
    const std::string subject = fmt::format("unit {}", top.number);
    warn("part-down", subject,
         fmt::format("no answer on the management cable from {}{} since {}", subject,
                     &top == &units_.front() ? "" : " or below", top.bmc->down_since),
         fmt::format(
             "check {}the management cable from {} into {}",
             top.rnic.state == PartState::up ? "" : subject + "'s power, and ",
             above == units_.end() ? facts_.management_link : fmt::format("unit {}", above->number),
             subject));
  }

  /// Until as many parts have been seen as the pod has, the pinned one may only be late.
  void check_pin(const Pin& pin) {
    const auto all_are_seen = [&](Role role, bool with_serial) {
      return std::ranges::count_if(facts_.devices, [&](const auto& entry) {
               return entry.second.role == role && !(with_serial && entry.second.serial.empty());
             }) >= std::ssize(units_);
    };
    const auto has_serial = [&](const auto& entry) {
      return same_machine(entry.second.serial, pin.serial);
    };
    std::vector<std::string> unmatched;
    if (!pin.serial.empty() && all_are_seen(Role::bmc, true) &&
        std::ranges::none_of(facts_.devices, has_serial))
      unmatched.push_back("the serial " + printable(pin.serial));
    for (const auto& [mac, role] :
         {std::pair{pin.bmc_mac, Role::bmc}, {pin.gateway_mac, Role::gateway}}) {
      if (mac && !facts_.devices.contains(*mac) && all_are_seen(role, false))
        unmatched.push_back(fmt::format("the {} {}", noun_for(role), *mac));
    }
    if (!pin.link.empty() && !facts_.cables.contains(pin.link))
      unmatched.push_back("the link " + printable(pin.link));
    if (unmatched.empty()) return;
    warn("pin-unmatched", fmt::format("pin {}", pin.unit),
         fmt::format("unit {} is pinned to {}, which the pod does not have", pin.unit,
                     join(unmatched, " and ")),
         fmt::format("check the label; correct \"units\" in the settings, or run `gcctl unit "
                     "unassign {}`",
                     pin.unit));
  }

  void check_unit(const Unit& unit, const UnitStatus& status) {
    const std::string subject = fmt::format("unit {}", unit.number);
    const auto* successor = find_where(facts_.devices, [&](const auto& entry) {
      return entry.second.state != PartState::down &&
             unit_displaced_by(entry.first, entry.second) == &unit;
    });
    if (successor != nullptr) {
      warn("new-machine", subject,
           fmt::format("a different machine answers on {}'s cable, {}", subject, status.link),
           fmt::format("if it replaces the old one, run `gcctl unit replace {}`", unit.number));
    } else if (status.state == UnitState::off) {
      warn("unit-off", subject, subject + " is powered off",
           fmt::format("run `gcctl power on {0}`, or `gcctl unit disable {0}`", unit.number));
    } else if (!unit.disabled) {
      check_cable(unit, status, subject);
      check_parts(unit, status, subject);
    }
  }

  void check_cable(const Unit& unit, const UnitStatus& status, const std::string& subject) {
    const auto link = misplaced_on(unit, facts_.devices);
    if (!link) return;
    const std::string home = shown(unit.home());
    const std::string machine = status.serial.empty()
                                    ? fmt::format("--gateway-mac {}", unit.gateway->mac)
                                    : fmt::format("--serial {}", shell_word(status.serial));
    warn("cables-swapped", subject,
         fmt::format("{}'s RDMA cable is in {}, but belongs in {}", subject, shown(*link), home),
         fmt::format("move it back, or accept it with `gcctl unit assign {} {} --link {}`",
                     unit.number, machine, shown(*link)));
  }

  void check_parts(const Unit& unit, const UnitStatus& status, const std::string& subject) {
    const Cable* cable = find_value(facts_.cables, unit.link);
    std::vector<std::string> silent;
    std::string since;
    const auto note = [&](const char* noun, const PartStatus& part) {
      silent.emplace_back(noun);
      if (since.empty() || part.down_since < since) since = part.down_since;
    };
    const bool is_cut_off = unit.number <= highest_cut_off_;
    if (is_down(status.bmc) && !is_cut_off) note("BMC", *status.bmc);
    if (is_down(status.gateway) && !is_cut_off) note("gateway", *status.gateway);
    if (unit.number == highest_cut_off_) return;
    const bool management_silent = !silent.empty();
    if (cable != nullptr && cable->is_ours && status.rnic.state == PartState::down) {
      if (!cable->carrier && !management_silent) {
        warn("no-carrier", subject,
             fmt::format("{}, {}'s RDMA link, has no carrier", status.link, subject),
             "check that the machine is on and that its RDMA cable is in");
        return;
      }
      if (status.rnic.mac) note("RNIC", status.rnic);
    }
    if (silent.empty()) return;
    warn("part-down", subject,
         fmt::format("no answer from {}'s {} since {}", subject, join(silent), since),
         fmt::format("check its power and its {} cable; if it is away for repair, run "
                     "`gcctl unit disable {}`",
                     management_silent ? "management" : "RDMA", unit.number));
  }

  void check_bmc(const Mac& mac, const Device& bmc) {
    const std::string who = title(mac, bmc);
    if (!bmc.twin_certificate.empty()) {
      warn("duplicate-mac", mac.str(),
           fmt::format("two BMCs answer in turn as {}, with the certificates {} and {}", mac,
                       bmc.certificate, bmc.twin_certificate),
           "find the two machines whose labels or settings have that MAC, and give one another");
    } else if (bmc.login == LoginState::unanswered) {
      warn("bmc-unreadable", mac.str(), who + " did not answer two logins",
           "it is tried every 20 minutes, so that its account cannot lock; `gcctl discover` tries "
           "it now");
    } else if (bmc.login == LoginState::certificate_changed) {
      warn("certificate-changed", mac.str(),
           who + " presents a new certificate, so it is sent no password",
           fmt::format("if it was upgraded, reset or renamed, run `gcctl unit trust {}`", mac));
    } else if (bmc.login == LoginState::must_change_password) {
      warn("password-change-required", mac.str(),
           who + " wants its first password changed before it answers",
           fmt::format("log in to {} and change it, put the new one in {} and run `gcctl reload`",
                       bmc.address, facts_.credentials_path));
    } else if (bmc.login == LoginState::ok && bmc.has_been_read && bmc.serial.empty() &&
               bmc.trouble.empty()) {
      warn("no-serial", mac.str(), who + " reports no real serial",
           fmt::format("it is asked again; or join it with `gcctl unit assign N --bmc-mac {}`",
                       mac));
    } else if (!bmc.trouble.empty()) {
      warn("bmc-unreadable", mac.str(), fmt::format("cannot read {}: {}", who, bmc.trouble),
           "it is asked again; if this lasts once it has booted, restart the BMC");
    }
    const auto* twin = find_where(facts_.devices, [&](const auto& entry) {
      return entry.first != mac && entry.second.role == Role::bmc &&
             same_machine(entry.second.serial, bmc.serial);
    });
    if (twin != nullptr) {
      warn("duplicate-serial", mac.str(),
           fmt::format("{} has the serial {}, as has the BMC {}", who, bmc.serial, twin->first),
           fmt::format("join it by its label with `gcctl unit assign N --bmc-mac {}`", mac));
    }
  }

  /// One warning for all the BMCs, since one edit mends them all.
  void check_passwords() {
    const auto bmcs_where = [&](LoginState login) {
      std::vector<std::string> addresses;
      for (const auto& [mac, device] : facts_.devices) {
        if (device.login == login && device.state != PartState::down) {
          addresses.push_back(device.address.str());
        }
      }
      return addresses;
    };
    if (!bmcs_where(LoginState::no_password).empty()) {
      warn("no-password", "", "there is no BMC password, so serials cannot be read",
           fmt::format(R"(put {{"bmc": {{"password": "..."}}}} in {} and run `gcctl reload`)",
                       facts_.credentials_path));
    }
    if (const auto refusing = bmcs_where(LoginState::refused); !refusing.empty()) {
      warn("password-refused", "",
           fmt::format("{} did not accept the password, which is not tried again: {}",
                       counted(refusing.size(), "BMC"), join(refusing)),
           fmt::format("correct {} and run `gcctl reload`, or retry once with `gcctl discover`",
                       facts_.credentials_path));
    }
  }

  void check_unassigned(const Mac& mac, const Device& device) {
    if (device.state != PartState::up || unit_displaced_by(mac, device) != nullptr) return;
    const bool is_bmc = device.role == Role::bmc;
    if (!device.admitted) {
      warn("stranger", mac.str(),
           fmt::format("{} ({}) is one more than the pod has room for{}", title(mac, device), mac,
                       is_bmc ? ", so it is sent no password" : ""),
           fmt::format("if it replaces a machine, run `gcctl unit replace N`; to accept it beside "
                       "the others, `gcctl unit trust {}`",
                       mac));
      return;
    }
    // Without a login nothing could have joined it, and that has its own warning.
    if (is_bmc && device.login != LoginState::ok) return;
    // Its serial is still on the way.
    if (is_bmc && !device.has_been_read && device.trouble.empty()) return;
    warn("unassigned", mac.str(),
         fmt::format("{} is in no unit: {}", title(mac, device),
                     is_bmc ? "no gateway names its serial" : "it answers on no RDMA cable"),
         fmt::format("if its machine is on and cabled, run `gcctl unit assign N --{}-mac {}`",
                     name_of(device.role), mac));
  }

  const PodFacts& facts_;
  const std::vector<UnitStatus>& units_;
  Warnings warnings_;
  /// The highest unit below a break in the chain, or 0.
  int highest_cut_off_ = 0;
};

}  // namespace

Warnings pod_warnings(const PodFacts& facts, const std::vector<UnitStatus>& units) {
  return WarningFinder(facts, units).run();
}

}  // namespace gcipu
