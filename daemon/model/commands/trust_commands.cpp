#include "common/text/text.hpp"
#include "daemon/model/commands/commands.hpp"
#include "daemon/model/machines/lookup.hpp"
#include "daemon/model/machines/maintenance.hpp"

namespace gcipu {

Event Commands::operator()(const api::Trust& command) const {
  const auto parts = find_parts(state, command.target);
  std::vector<std::string> accepted;
  for (const Mac& mac : parts) {
    Device& device = state.devices.at(mac);
    Trust& trust = device.trust;
    const std::string who = fmt::format("the {} {}", noun_for(device.role), mac);
    if (!std::exchange(trust.admitted, true)) accepted.push_back(who);
    if (trust.certificate.has_changed()) {
      trust.certificate.known = trust.certificate.seen;
      accepted.push_back(who + " with the certificate " + trust.certificate.known);
    }
    if (trust.ssh_key.has_changed()) {
      trust.ssh_key.known = trust.ssh_key.seen;
      accepted.push_back(who + " with its new SSH key");
    }
  }
  return {.name = "trusted",
          .message = accepted.empty() ? "there was nothing new to trust"
                                      : "now trusted: " + join(accepted, "; "),
          .mac = parts.front()};
}

Event Commands::operator()(const api::OfferHostKey& command) const {
  const Mac mac = find_parts(state, read_mac(command.mac).str()).front();
  constexpr size_t longest = 4096;
  if (split(command.key, ' ').size() != 2 || printable(command.key, longest) != command.key)
    throw Error(ErrorKind::invalid_argument, "that is not an SSH key",
                "give its type and its base64");
  end_overdue_key_changes(state, moment.now);
  Device& device = state.devices.at(mac);
  const bool is_renewed = device.trust.ssh_key.see(command.key);
  const char* outcome = device.trust.ssh_key.has_changed() ? "has changed" : "is pinned";
  return {.name = is_renewed ? "repinned" : "ssh-key",
          .message = fmt::format("the SSH key of the {} {} {}", noun_for(device.role), mac,
                                 is_renewed ? "is pinned anew, after maintenance" : outcome),
          .mac = mac};
}

void Commands::allow_key_changes(const std::string& target) const {
  for (const Mac& mac : find_parts(state, target)) {
    Device& device = state.devices.at(mac);
    device.trust.certificate.may_change = device.role == Role::bmc;
    device.trust.ssh_key.may_change = true;
    device.trust.keys_may_change_until = moment.now + key_change_time;
  }
}

Event Commands::operator()(const api::AllowRepin& command) const {
  allow_key_changes(command.target);
  return {
      .name = "repin-allowed",
      .message = fmt::format("{} may come back with new keys, once", printable(command.target))};
}

}  // namespace gcipu
