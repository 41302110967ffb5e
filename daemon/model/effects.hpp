#pragma once

#include <set>
#include <variant>

#include "common/base/error.hpp"
#include "common/net/wire.hpp"
#include "common/settings/credentials.hpp"
#include "daemon/dhcp/message.hpp"
#include "daemon/model/event.hpp"
#include "daemon/model/machines/device.hpp"
#include "daemon/model/watch/readings.hpp"
#include "daemon/model/watch/usage.hpp"
#include "daemon/plan/link_review.hpp"

// Everything that the Model can ask for. Effects are carried out in their order.
namespace gcipu {

/// Joins a command to its answer.
using RequestId = uint64_t;

enum class Protocol { arp, dhcp };

/// Names a probe, and where its traffic goes. Each result carries it, so a late one can be dropped.
struct ProbeRef {
  uint64_t id = 0;
  Mac mac;
  Ipv4 address;
  /// The kernel's name for the management link. All traffic to a machine is bound to it.
  std::string link;
};

/// A request to switch a machine's power, or its locator light.
struct PowerAction {
  RequestId request = 0;
  bool on = false;
  /// The machine is not shut down first.
  bool hard = false;
  bool is_locator = false;
};

/// What a BMC's older API has made of a login that its Redfish took. It is remembered from visit
/// to visit, since finding out may cost a failed login.
enum class OlderApi { shares_login, needs_own_session, refuses };

/// Names a binding by its link and its MAC.
using LeaseKey = std::pair<std::string, Mac>;

/// Each stands for one entry of a BMC's event log.
using Fingerprints = std::set<uint64_t>;

namespace effect {

/// Model::report() is new, so whatever shows it or follows it must catch up.
struct Assessed {
  /// Otherwise the pod's layout is as it was.
  bool is_whole = true;
};

/// Write the state, and report input::StateSaved with this revision or a later one.
struct SaveState {
  uint64_t revision = 0;
  /// If this is set, nothing but this binding needs to be saved.
  std::optional<LeaseKey> only;
  /// If this is set, nothing needs to be saved but what copy_condition() copies of these units.
  std::optional<std::vector<int>> units;
};

struct Answer {
  RequestId request = 0;
  /// A sentence that says what was done, or else why not.
  std::variant<std::string, Error> outcome;
};

/// Report input::KernelRead soon, and whenever links change or routes that touch these ranges do.
struct ReadKernel {
  std::vector<Prefix> ranges;
};

/// Read these links' RDMA counters, look for Poplar's file, PCIe IPUs and failed notifiers, and
/// report input::HostSurveyed.
struct SurveyHost {
  std::vector<std::string> rdma_links;
};

/// Store which entries of a BMC's log have been copied, once the events before this are on disk.
struct NoteCopied {
  Mac bmc;
  Fingerprints entries;
};

/// Add this to the accounts.
struct AddUsage {
  Usage usage;
};

/// Report input::PortChecked, with whether any of the targets takes a connection.
struct CheckPort {
  struct Target {
    Endpoint endpoint;
    std::string link;

    bool operator==(const Target&) const = default;
  };
  int key = 0;
  std::vector<Target> targets;
};

/// Keep sockets open on these links, by their names in the plan, and on no others.
struct ServeLinks {
  struct Nic {
    int index = 0;
    std::string name;
    /// Without this there is only ARP, and port 67 is left to the site's own server.
    bool with_dhcp = true;
  };
  std::map<std::string, Nic> links;
};

struct SendFrame {
  std::string link;
  Protocol protocol{};
  Mac to;
  wire::Bytes payload;
  /// If this is set, a failure is reported as input::ReplyNotSent.
  std::optional<dhcp::Type> reply;
};

/// Find out, without a login, whether a device is a BMC or a gateway.
struct Identify {
  ProbeRef probe;
};

struct CheckGateway {
  ProbeRef probe;
  bool read_metrics = false;
};

/// Read a BMC's root without a login. The connection stays open for VisitBmc, until LeaveBmc.
struct CheckBmc {
  ProbeRef probe;
};

/// Work out login_tag(), which is slow, and report input::LoginTagged.
struct TagLogin {
  Login login;
  std::string salt;
};

/// Log in, do what is asked in the order below, and log out. The power is read before the health.
struct VisitBmc {
  ProbeRef probe;
  Login login;
  /// Without a session, the login uses Basic authentication.
  bool use_session = false;
  std::optional<PowerAction> power;
  bool read_inventory = false;
  std::optional<HealthPlan> health;
  /// If this is set, the visit only changes the login's password to it.
  std::string new_password;
  OlderApi older_api{};
};

/// End a visit that reads the health now, since something else is waiting for the BMC.
struct CutVisitShort {
  ProbeRef probe;
};

/// Lets the request behind input::ReadyToSwitch go out. Without this effect, it must not.
struct SwitchPower {
  RequestId request = 0;
};

struct LeaveBmc {
  ProbeRef probe;
};

}  // namespace effect

/// An Event is to be logged, and a LinkChange is to be made and reported as input::LinkChanged.
using Effect =
    std::variant<Event, LinkChange, effect::Assessed, effect::SaveState, effect::Answer,
                 effect::ReadKernel, effect::ServeLinks, effect::SendFrame, effect::Identify,
                 effect::CheckGateway, effect::CheckBmc, effect::VisitBmc, effect::SwitchPower,
                 effect::LeaveBmc, effect::CutVisitShort, effect::CheckPort, effect::SurveyHost,
                 effect::NoteCopied, effect::TagLogin, effect::AddUsage>;
using Effects = std::vector<Effect>;

}  // namespace gcipu
