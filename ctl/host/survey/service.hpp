#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/names.hpp"
#include "common/host/kernel_view.hpp"
#include "common/settings/settings.hpp"
#include "ctl/base/client/client.hpp"

// What the tools can learn about the daemon and its systemd unit from outside.
namespace gcipu {

inline constexpr const char* service_unit = "gc-ipu-network.service";
/// The vendor's unit has this path, where it hides the one that our package puts in /usr.
inline constexpr const char* vendor_unit_path = "/etc/systemd/system/gc-ipu-network.service";

bool has_systemd();
bool has_vendor_unit();
/// Ask this first of a network manager, because talking to a stopped one could start it.
bool service_is(const std::string& state, const std::string& unit = service_unit);

/// These reach the daemon that the unit runs, whatever $GCCTL_SOCKET says.
std::optional<api::Status> daemon_status();
template <typename M>
typename M::Reply call_daemon(const M& request) {
  return socket_client(default_socket_path)->call(request);
}
inline api::Status pod_status() { return call_daemon(api::GetStatus{}); }

struct CheckedPlan {
  /// The host's addresses by link.
  std::map<std::string, std::vector<Prefix>> addresses;
  /// The changes that would stop a running job.
  std::vector<std::string> disruptions;
};

/// What the daemon would make of these settings, given its state. Throws Error if they are bad.
CheckedPlan check_plan(const std::string& settings_text);

/// The BMC ports in unit order, then the master gateway's. Units are numbered from 1 up, unless a
/// running daemon's `status` says otherwise.
std::vector<uint16_t> forwarded_ports(const Settings& settings,
                                      const std::optional<api::Status>& status);

/// The link that those ports are opened on, or an empty string if there is none.
std::string external_link(const Settings& settings, const KernelView& kernel);

/// The management link, then the RDMA links.
std::vector<std::string> pod_links(const Settings& settings);

}  // namespace gcipu
