#include "ctl/machines/rack.hpp"

#include "common/files/peek.hpp"

namespace gcipu {

std::string credentials_path() {
  return environment("GCCTL_CREDENTIALS", default_credentials_path);
}

Credentials readable_credentials() {
  const std::string path = credentials_path();
  return access(path.c_str(), R_OK) == 0 ? load_credentials(path) : Credentials();
}

Rack::Rack(Site site, Credentials credentials)
    : site_(std::move(site)),
      credentials_(std::move(credentials)),
      status_(site_.status()),
      keys_(daemon().call(api::ListHostKeys{}).keys) {}

Remote Rack::this_host() const {
  Remote host;
  host.name = "this host";
  host.answers = true;
  host.shell_ = site_.shell;
  return host;
}

Remote Rack::make(const api::Part& part, api::Role role, std::optional<int> unit) const {
  Remote remote;
  remote.unit = unit;
  remote.mac = part.mac ? part.mac->str() : "";
  remote.address = part.address ? part.address->str() : "";
  remote.answers = part.address && part.state != api::PartState::down;
  remote.name = unit ? fmt::format("unit {}'s {}", *unit, noun_for(role))
                     : fmt::format("the {} at {}", noun_for(role), remote.address);

  const api::HostKey* entry = find_by(keys_, &api::HostKey::mac, part.mac);
  const bool has_moved = !credentials_.is_by_number && entry != nullptr && entry->credentials_key;
  remote.credentials_key = has_moved ? entry->credentials_key : unit;
  const bool is_bmc = role == api::Role::bmc;
  const auto login = credentials_.of_part(part.mac.value_or(Mac()), role, remote.credentials_key);
  remote.role_ = role;
  remote.daemon_ = site_.daemon;
  remote.shell_ = site_.shell;
  remote.target_ = {daemon().socket, management_link(status_), remote.address,
                    login.value_or(Login{is_bmc ? default_bmc_user : default_gateway_user, ""})};
  if (entry != nullptr) remote.known_key_ = entry->key.value_or("");
  return remote;
}

Remote Rack::part_of(const api::Unit& unit, api::Role role) const {
  return make(part_in(unit, role).value_or(api::Part{}), role, unit.unit);
}

Remote Rack::unassigned(const api::Unassigned& device) const {
  return make({device.address, device.mac, device.state}, device.role.value(), std::nullopt);
}

void require_unlocked(const api::Status& status) {
  if (!status.maintenance) return;
  throw Error("the pod is locked for the " + printable(status.maintenance->task), maintenance_fix);
}

}  // namespace gcipu
