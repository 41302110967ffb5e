#pragma once

#include "ctl/base/system/timekeeper.hpp"
#include "ctl/host/survey/sockets.hpp"
#include "ctl/machines/ssh/remote.hpp"

namespace gcipu {

/// $GCCTL_CREDENTIALS, or the usual path.
std::string credentials_path();
/// It is empty for a caller who may not read the file.
Credentials readable_credentials();

/// How a tool reaches the pod. The defaults are the real things.
struct Site {
  std::shared_ptr<Client> daemon = socket_client();
  std::function<Credentials()> credentials = readable_credentials;
  Timekeeper* clock = &real_time();
  Shell shell = &Remote::execute;
  std::function<std::set<Ipv4>(uint16_t port)> connected_peers = gcipu::connected_peers;

  api::Status status() const { return daemon->call(api::GetStatus{}); }
};

/// The pod's machines, as the daemon knows them now.
class Rack {
 public:
  explicit Rack(const Site& site) : Rack(site, site.credentials()) {}

  const api::Status& status() const { return status_; }
  const Credentials& credentials() const { return credentials_; }
  /// Asks the daemon again.
  Rack refreshed() const { return {site_, credentials_}; }
  Client& daemon() const { return *site_.daemon; }
  Timekeeper& clock() const { return *site_.clock; }
  /// The unit's BMC or gateway.
  Remote part_of(const api::Unit& unit, api::Role role) const;
  Remote unassigned(const api::Unassigned& device) const;
  /// It runs commands on this host itself, as the caller.
  Remote this_host() const;

 private:
  Rack(Site site, Credentials credentials);
  Remote make(const api::Part& part, api::Role role, std::optional<int> unit) const;

  Site site_;
  Credentials credentials_;
  api::Status status_;
  std::vector<api::HostKey> keys_;
};

/// Throws Error if the maintenance lock is held.
void require_unlocked(const api::Status& status);

}  // namespace gcipu
