#pragma once

#include "daemon/model/links/network.hpp"
#include "daemon/model/probes/prober.hpp"
#include "daemon/model/watch/card_watch.hpp"
#include "daemon/model/watch/ipu_watch.hpp"
#include "daemon/model/watch/probation.hpp"
#include "daemon/model/watch/vipu_watch.hpp"

namespace gcipu {

/// Carries out each command of command_table.hpp, apart from Reload and Discover, which are the
/// Model's own. A function throws Error before it has changed anything. One that returns an event
/// is answered with its message once the state is on disk, and the event is logged if it has a
/// name.
struct Commands {
  const input::Command& call;
  Moment moment;
  const Paths& paths;
  const Settings& settings;
  const Credentials& credentials;
  const Report& report;
  State& state;
  Outbox& outbox;
  const Network& network;
  Prober& prober;
  Holds& holds;
  CardWatch& cards;
  VipuWatch& vipu;
  Probation& probation;
  IpuWatch& ipus;

  // These see to their own answers.
  void operator()(const api::SetPower& command) const {
    switch_bmc(command.target, {.on = command.on, .hard = command.hard == true});
  }
  void operator()(const api::Locate& command) const {
    switch_bmc(command.target, {.on = command.on, .is_locator = true});
  }
  void operator()(const api::ChangeBmcPassword& command) const {
    prober.probe_to_change(command.target).request_password_change(call);
  }
  void operator()(const api::ReadBmcs&) const { prober.read_bmcs(call); }
  void operator()(const api::BeginSurvey& command) const {
    prober.read_again(read_mac(command.mac));
    outbox.emit(effect::Answer{call.request, "it is being read"});
  }
  void operator()(const api::RecordAccess& command) const;
  void operator()(const api::RecordIpus& command) const {
    ipus.take(command, report);
    outbox.emit(effect::Answer{call.request, "the IPUs are noted"});
  }
  void operator()(const api::HoldUnits& command) const {
    outbox.emit(effect::Answer{call.request, holds.hold(command, call.user)});
  }

  Event operator()(const api::ForgetCard& command) const { return cards.forget(command.address); }

  // In vipu_records.cpp.
  Event operator()(const api::SetVipuUnits& command) const;
  Event operator()(const api::RecordPartitions& command) const;
  Event operator()(const api::RecordAgents& command) const;
  Event operator()(const api::RecordPassedOver& command) const;
  Event operator()(const api::RecordJobFault& command) const;

  // In commands.cpp.
  Event operator()(const api::SetUnitEnabled& command) const;
  Event operator()(const api::DisableUnit& command) const;
  Event operator()(const api::ReplaceUnit& command) const;
  Event operator()(const api::ForgetLease& command) const;
  Event operator()(const api::SetForwarding& command) const;

  // In pin_commands.cpp.
  Event operator()(const api::AssignUnit& command) const;
  Event operator()(const api::ReassignUnit& command) const;
  Event assign(const api::AssignUnit& command, bool has_consent) const;
  Event operator()(const api::UnassignUnit& command) const;
  Event operator()(const api::VacateUnit& command) const;

  // In trust_commands.cpp.
  Event operator()(const api::Trust& command) const;
  Event operator()(const api::OfferHostKey& command) const;
  Event operator()(const api::AllowRepin& command) const;

  // In maintenance_commands.cpp.
  Event operator()(const api::SetRelease& command) const;
  Event operator()(const api::BeginMaintenance& command) const;
  Event operator()(const api::LockUnits& command) const;
  Event lock(const std::string& task, const std::optional<std::set<int>>& units) const;
  Event operator()(const api::BeginRepair& command) const;
  Event operator()(const api::EndMaintenance& command) const;
  Event operator()(const api::BeginWrite& command) const;
  Event operator()(const api::EndWrite& command) const;

  void switch_bmc(const std::string& target, PowerAction action) const {
    prober.probe_to_change(target).request_switch(call, target, action);
  }
  Unit& numbered_unit(int number) const;
  const api::Unit& shown_unit(int number) const {
    return *report.unit_of({.unit = numbered_unit(number).number});
  }
  /// Refuses a change that a pin in the settings would undo.
  [[noreturn]] void refuse_for_settings(int unit) const;
  void allow_key_changes(const std::string& target) const;
  static Mac read_mac(const std::string& text);
};

}  // namespace gcipu
