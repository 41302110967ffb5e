#pragma once

#include "daemon/model/links/network.hpp"

namespace gcipu {

/// The commands that only edit the state. Each returns the event that says what it did, or throws
/// Error before it has changed anything.
struct Commands {
  Context& context;
  State& state;
  const Network& network;
  const std::string& user;

  Event run(const input::Command::Action& action) const;

  // In commands.cpp.
  Event operator()(const api::SetUnitEnabled& command) const;
  Event operator()(const api::DisableUnit& command) const;
  Event operator()(const api::SetVipuUnits& command) const;
  Event operator()(const api::RecordAccess& command) const;
  Event operator()(const api::ReplaceUnit& command) const;
  Event operator()(const api::ForgetLease& command) const;
  Event operator()(const api::SetForwarding& command) const;

  // In pin_commands.cpp.
  Event operator()(const api::AssignUnit& command) const;
  Event operator()(const api::ReassignUnit& command) const;
  Event assign(const api::AssignUnit& command, bool has_consent) const;
  Event operator()(const api::UnassignUnit& command) const;

  // In trust_commands.cpp.
  Event operator()(const api::Trust& command) const;
  Event operator()(const api::OfferHostKey& command) const;
  Event operator()(const api::AllowRepin& command) const;

  // In maintenance_commands.cpp.
  Event operator()(const api::SetRelease& command) const;
  Event operator()(const api::BeginMaintenance& command) const;
  Event operator()(const api::EndMaintenance& command) const;
  Event operator()(const api::BeginWrite& command) const;
  Event operator()(const api::EndWrite& command) const;

  Unit& numbered_unit(int number) const;
  /// Refuses a change that a pin in the settings would undo.
  [[noreturn]] void refuse_for_settings(int unit) const;
  void allow_key_changes(const std::string& target) const;
  static Mac read_mac(const std::string& text);
};

}  // namespace gcipu
