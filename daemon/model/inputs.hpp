#pragma once

#include <ctime>
#include <functional>
#include <variant>

#include "common/base/error.hpp"
#include "common/host/cards.hpp"
#include "common/host/rdma.hpp"
#include "common/settings/credentials.hpp"
#include "daemon/model/commands/command_table.hpp"
#include "daemon/model/effects.hpp"

// Everything that the Model can be told. Adapters report what they observe, and front ends submit
// commands.
namespace gcipu {

/// The Model reads no clock, so each input comes with the time.
struct Moment {
  Time now;
  /// It is only shown to people.
  std::time_t wall = 0;
};

/// The Model opens no file. It knows these paths only to name them in its advice.
struct Paths {
  std::string settings;
  std::string credentials;
  std::string state_dir;
};

namespace input {

/// The time that Model::wake_at() gave has come.
struct TimePassed {};

/// A front end is about to read the Model, and wants any pending assessment made first.
struct Refresh {};

// The kernel.

struct KernelRead {
  KernelView kernel;
  bool firewall_allows_routing = false;
  /// If this is set, the rest is empty.
  std::optional<Error> failure;
};

struct LinkChanged {
  LinkChange change;
  std::optional<Error> failure;
};

struct HostSurveyed {
  std::map<std::string, RdmaErrors> rdma_errors;
  bool has_partition_file = false;
  std::vector<FoundCard> cards;
  std::string notifier_failures;
};

// Sockets.

struct FrameReceived {
  std::string link;
  Protocol protocol{};
  Mac sender;
  /// What follows the Ethernet header. It is valid only while the input is handled.
  wire::View payload;
  bool checksum_known_good = false;
};

struct ReplyNotSent {
  dhcp::Type type{};
};

/// The links whose sockets cannot be opened.
struct LinksFailed {
  std::map<std::string, Error> failures;
};

/// The forwarded ports that cannot be opened, each with the cause.
struct PortsFailed {
  std::map<uint16_t, std::string> failures;
};

/// The cause is empty once the port is open or no longer wanted.
struct MetricsPortFailed {
  std::string cause;
};

// The disk. A failure is empty after a write that succeeded.

struct StateSaved {
  uint64_t revision = 0;
  std::string failure;
};

struct ConfigPublished {
  std::string failure;
};

struct HistoryOpened {
  std::map<Mac, Fingerprints> copied;
};

struct HistorySaved {
  std::string failure;
};

// The machines.

struct PortChecked {
  effect::CheckPort check;
  bool is_open = false;
};

struct Identified {
  std::optional<Role> role;
  /// The maker that a Redfish service names, if it is not ours.
  std::string foreign_maker;
};

struct GatewayChecked {
  bool answers = false;
  /// The labels that could be a serial, if the metrics were asked for and their port was open.
  std::optional<std::vector<std::string>> labels;
};

struct BmcChecked {
  bool answers = false;
  std::string certificate;
  std::string foreign_maker;
  /// The cause, if it took the connection and then did not answer in time.
  std::string stall;
};

struct LoginTagged {
  Login login;
  std::string tag;
};

struct LoggedIn {};

/// The request that changes the power is about to go out. It waits for effect::SwitchPower.
struct ReadyToSwitch {
  RequestId request = 0;
  bool caller_has_left = false;
};

struct PowerSent {
  RequestId request = 0;
  /// The cause, if the BMC did not confirm the request.
  std::string failure;
};

struct InventoryRead {
  std::string serial;
  std::string serial_source;
  std::string firmware;
  /// What was wrong with the first page that could not be read.
  std::string trouble;
  std::optional<std::time_t> clock;
  /// Its chassis names a maker that is not ours.
  bool has_foreign_chassis = false;
};

struct HealthRead {
  BmcPages pages;
  std::optional<Power> power;
  std::vector<SensorReading> sensors;
  /// Why some of the sensors could not be read.
  std::string trouble;
  /// What could be read of the logs, if they were asked for. Each log's oldest entry comes first.
  std::optional<std::vector<BmcLogEntry>> log;
  /// Why some of the BMC's logs could not be read, if they were asked for.
  std::string log_trouble;
};

struct PasswordChanged {
  /// The cause, if the BMC did not confirm the change.
  std::string failure;
};

struct VisitEnded {
  /// A BMC that is `busy` said that it cannot answer now, and so has judged no password. A visit
  /// that is `cut_short` has ended before it read the power, through no fault.
  enum class Outcome { done, login_refused, must_change_password, busy, failed, cut_short };

  Outcome outcome = Outcome::done;
  std::string trouble;
  std::optional<Power> power;
  std::optional<OlderApi> older_api;
  std::optional<bool> locator_lit;
};

struct ProbeResult {
  using Finding = std::variant<Identified, GatewayChecked, BmcChecked, LoggedIn, ReadyToSwitch,
                               PowerSent, InventoryRead, HealthRead, PasswordChanged, VisitEnded>;
  ProbeRef probe;
  Finding finding;
};

// Commands.

/// What a start or a reload found on the host.
struct Configuration {
  Settings settings;
  Credentials credentials;
  bool credentials_are_public = false;
  /// It has every route, since the settings may ask for any subnet.
  KernelRead host;
  /// Why a file or the kernel could not be read. A start survives only bad credentials.
  std::optional<Error> failure;
};

/// This is the first input. It throws Error if the settings cannot be served.
struct Start {
  Configuration configuration;
  /// What was wrong with the state file, if anything.
  std::string state_damage;
};

struct Reload {
  Configuration configuration;
  bool allow_disruption = false;
};

/// A change that an admin asks for. The Model answers it once, with effect::Answer.
struct Command {
  using Action = decltype(any_request(CommandTable()));
  RequestId request = 0;
  std::string user;
  /// When the caller asked, which may be well before the Model hears of it.
  Time asked;
  Action action;
};

}  // namespace input

using Input =
    std::variant<input::TimePassed, input::Refresh, input::KernelRead, input::LinkChanged,
                 input::FrameReceived, input::ReplyNotSent, input::LinksFailed, input::PortsFailed,
                 input::MetricsPortFailed, input::StateSaved, input::ConfigPublished,
                 input::HostSurveyed, input::HistoryOpened, input::HistorySaved, input::PortChecked,
                 input::LoginTagged, input::ProbeResult, input::Start, input::Command>;

/// How an adapter reaches the Model.
using Submit = std::function<void(Input)>;

}  // namespace gcipu
