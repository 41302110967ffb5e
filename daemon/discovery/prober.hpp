#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "common/credentials.hpp"
#include "daemon/runtime/log.hpp"
#include "daemon/store/store.hpp"

namespace gcipu {

inline constexpr uint16_t gateway_agent_port = 8080;
inline constexpr uint16_t gateway_metrics_port = 2112;

/// What a device's probes depend on. A change brings the next probe forward.
struct ProbeTarget {
  Ipv4 address;
  std::string link;
  std::optional<Login> login;
  bool admitted = false;
  std::string pinned_certificate;
  /// Its gateway is silent, and the BMC can say whether that is because it is off.
  bool wants_power = false;
  bool may_repin = false;
  /// An admin has said that it is a BMC of the pod's.
  bool is_pinned = false;

  bool operator==(const ProbeTarget&) const = default;
};

struct ProbeContext {
  Loop& loop;
  Log& log;
  Store& store;
  /// A device has changed, and the pod should be assessed again soon.
  Callback changed;
  /// The same, but before it returns: a new BMC's next step depends on being admitted.
  Callback assess_now;
};

struct PowerAction {
  bool on = false;
  /// Without a shutdown first.
  bool hard = false;
};

struct PowerRequest {
  PowerAction action;
  Time asked;
  /// Called just before anything is sent that changes the power. It throws Error to stop that.
  Callback gate;
  /// Called once. After that nothing more is sent.
  Worker::Done done;
};

class Watcher;

/// Keeps one Watcher on each device that answers ARP on the management link.
class Prober {
 public:
  explicit Prober(ProbeContext context) : context_(std::move(context)) {}
  ~Prober();

  void follow(const std::map<Mac, ProbeTarget>& targets);
  /// Reads everything again at once, and allows each BMC one more login.
  void probe_again();
  /// Calls back when the BMC has taken the request, or has not. Throws Error if it is silent.
  void set_power(const Mac& bmc, PowerRequest request);

 private:
  ProbeContext context_;
  std::map<Mac, std::shared_ptr<Watcher>> watchers_;
};

}  // namespace gcipu
