// Chooses the parts to look at, and takes the readings that the trials share.
#include "ctl/cmd/doctor/assumptions/survey.hpp"

#include <poll.h>
#include <sys/socket.h>

#include "common/files/peek.hpp"
#include "common/host/netlink.hpp"
#include "common/net/sockets.hpp"
#include "ctl/base/system/parallel.hpp"
#include "ctl/vipu/partitions.hpp"

namespace gcipu {
namespace {

using namespace std::chrono_literals;
using api::Role;

constexpr size_t most_strays = 4;

bool is_there(const std::optional<api::Part>& part) {
  return address_of(part) && part->state != api::PartState::down;
}

/// The first and the last machine may be of different ages.
std::vector<api::Unit> sample_of(const api::Status& status) {
  auto units = filtered(status.units, [](const api::Unit& unit) {
    return !is_disabled(unit) && (is_there(unit.bmc) || is_there(unit.gateway));
  });
  if (units.size() > 2) units.erase(units.begin() + 1, units.end() - 1);
  return units;
}

std::vector<SurveyedPart> parts_of(const std::vector<api::Unit>& units) {
  std::vector<SurveyedPart> parts;
  for (const api::Unit& unit : units) {
    for (const Role role : all_roles) {
      const auto part = part_in(unit, role);
      if (!is_there(part)) continue;
      parts.push_back({role, unit.unit, part->mac.value(), *part->address});
      parts.back().name = fmt::format("unit {}'s {}", unit.unit, noun_for(role));
    }
  }
  return parts;
}

/// While a unit lacks a part, a device without a unit may be that part, and show why it is not.
std::vector<SurveyedPart> strays_of(const api::Status& status) {
  const auto is_lacking = [&](Role role) { return !units_lacking(status, role).empty(); };
  auto devices = filtered(status.unassigned, [&](const api::Unassigned& device) {
    return device.state != api::PartState::down &&
           (device.role ? is_lacking(*device.role)
                        : is_lacking(Role::bmc) || is_lacking(Role::gateway));
  });
  std::ranges::stable_sort(devices, std::greater{}, &api::Unassigned::role);
  devices.resize(std::min(devices.size(), most_strays));
  return transformed(devices, [&](const api::Unassigned& device) {
    SurveyedPart part{device.role.value_or(is_lacking(Role::bmc) ? Role::bmc : Role::gateway),
                      {},
                      device.mac,
                      device.address};
    part.name = fmt::format("the {} at {}", noun_for(device.role), device.address);
    return part;
  });
}

/// It sends nothing, but for one GET to the two ports that may speak plain HTTP.
void knock(SurveyedPart& part, uint16_t port, const std::string& link, const std::string& socket) {
  const Fd fd = connect_as_user({part.address, port}, link, socket, 1500);
  if (!fd) return;
  std::string& greeting = part.ports[port];
  const bool is_web = port == 8092 || port == 9900;
  if (!is_web && port != 22) return;
  constexpr std::string_view request = "GET / HTTP/1.0\r\n\r\n";
  if (is_web) send(fd.get(), request.data(), request.size(), MSG_NOSIGNAL);
  std::array<char, 120> bytes{};
  pollfd wait{fd.get(), POLLIN, 0};
  const ssize_t size = poll(&wait, 1, 3000) > 0 ? recv(fd.get(), bytes.data(), bytes.size(), 0) : 0;
  if (size > 0)
    greeting = printable(trim(split({bytes.data(), static_cast<size_t>(size)}, '\n').front()));
}

void read_by_network(SurveyedPart& part, const Survey& survey) {
  Client& daemon = survey.rack.daemon();
  daemon.call(api::BeginSurvey{part.mac.str()});
  if (part.role == Role::rnic) {
    const std::string link = survey.unit_of(part)->rnic.link.value_or("");
    knock(part, ipuof_port, link, daemon.socket);
    try {
      part.answers_ping = answers_echo(survey.facts, link, part.address, 64) &&
                          answers_echo(survey.facts, link, part.address, 10000);
    } catch (const CannotCheck&) {
      part.answers_ping.reset();
    }
  } else {
    const auto* stray = find_by(survey.status().unassigned, &api::Unassigned::mac, part.mac);
    const bool is_unknown = stray != nullptr && !stray->role;
    const std::string& link = management_link(survey.status());
    knock(part, 22, link, daemon.socket);
    if (part.role == Role::bmc || is_unknown) knock(part, 443, link, daemon.socket);
    for (const uint16_t port : std::array<uint16_t, 4>{2112, 8080, 8092, 9900}) {
      if (part.role == Role::gateway || is_unknown) knock(part, port, link, daemon.socket);
    }
    if (is_unknown && part.ports.size() > part.ports.count(22))
      part.role = part.ports.contains(443) ? Role::bmc : Role::gateway;
  }
  survey.rack.clock().poll_until(
      2min,
      [&] {
        const auto read = daemon.call(api::EndSurvey{part.mac.str()}).survey;
        if (read) part.read = *read;
        return read.has_value();
      },
      50ms);
}

/// A service's arguments may hold any secret, and only the path of its program is read.
std::string without_arguments(const std::string& services) {
  std::string kept;
  for (const std::string& line : lines_of(services)) {
    const size_t end = line.find(" ;");
    kept += (end == std::string::npos ? line : line.substr(0, end) + " ; }") + "\n";
  }
  return kept;
}

void record_commands(Remote& remote, SurveyedPart& part) {
  remote.witness = [&part](const Printout& printout) {
    constexpr size_t most_bytes = size_t{4} << 20;
    const Finished& done = printout.finished;
    // The rules of a site's sudo are its own business.
    const size_t kept = printout.key == "check_sudo" ? 0 : most_bytes;
    std::string out = done.out.substr(0, kept);
    if (printout.key == "list_services") out = without_arguments(out);
    std::erase_if(part.commands, [&](const auto& old) { return old.command == printout.command; });
    part.commands.push_back(
        {printout.key, printout.command, done.status, out, done.err.substr(0, kept)});
  };
}

/// A password that one part has refused is sent to no other, so a wrong one fails one login.
void log_in(SurveyedPart& part, Remote remote, const Survey& survey, std::set<Login>& refused) {
  if (survey.status().maintenance) {
    part.why_no_shell = "the pod is locked";
  } else if (remote.login().password.empty()) {
    part.why_no_shell = "no password is on file for it";
  } else if (remote.is_stranger()) {
    part.why_no_shell = "it is not trusted with the password";
  } else if (refused.contains(remote.login())) {
    part.why_no_shell = "another has refused its password";
  } else if (part.role == Role::bmc && part.read.login != api::LoginState::ok) {
    part.why_no_shell = "its web service has not taken the password";
  }
  if (!part.why_no_shell.empty()) return;
  part.username = remote.login().username;
  record_commands(remote, part);
  try {
    remote.attempt("host_name", {}, 30s);
    part.ssh_trouble = "";
    part.shell.emplace(std::move(remote), survey.rack.clock());
  } catch (const Error& error) {
    if (dynamic_cast<const PasswordRefused*>(&error) != nullptr) refused.insert(remote.login());
    part.ssh_trouble = error.what();
    part.why_no_shell = "it takes no login over SSH";
  }
}

void find_the_controller(Survey& survey, std::set<Login>& refused) {
  SurveyedPart& controller = survey.controller;
  const api::Status& status = survey.status();
  controller.role = Role::gateway;
  if (exists(admin_key_path) && access(admin_key_path, R_OK) < 0) {
    controller.why_no_shell = "only root may read the controller's key";
    return;
  }
  if (is_switched(status)) {
    Remote host = survey.rack.this_host();
    record_commands(host, controller);
    if (!listeners_on("tcp", controller_port).empty()) controller.ports[controller_port];
    const bool may_be_elsewhere =
        status.role == api::HostRole::observer && exists(client_settings_path);
    if (!controller.ports.empty() || may_be_elsewhere)
      controller.shell.emplace(host, survey.rack.clock());
  } else if (const auto* master = find_by(status.units, &api::Unit::master, true);
             master != nullptr && is_up(master->gateway)) {
    controller.unit = master->unit;
    controller.address = master->gateway->address.value();
    knock(controller, controller_port, management_link(status), survey.facts.control_path);
    if (!controller.ports.empty())
      return log_in(controller, survey.rack.part_of(*master, Role::gateway), survey, refused);
  }
  controller.why_no_shell = "no V-IPU controller answers";
}

/// Without this, one missing program would seem to disprove all that we assume of V-IPU.
void require_client(SurveyedPart& controller) {
  constexpr int command_not_found = 127;
  if (!controller.shell ||
      controller.shell->attempt("admin_help").finished.status != command_not_found)
    return;
  controller.shell.reset();
  controller.why_no_shell = "vipu-admin is not in the PATH there";
}

}  // namespace

Survey::Survey(const DoctorOptions& options, const Site& site)
    : rack(site), facts{options.socket, options.settings_path, Netlink().dump()} {
  facts.status_if_running = status();
  if (options.units.is_empty()) {
    parts = parts_of(sample_of(status()));
    append(parts, strays_of(status()));
  } else {
    parts = parts_of(named_units(rack.daemon(), options.units));
  }
  // The daemon records only so many at once.
  constexpr int at_once = 8;
  in_parallel(
      parts.size(), [&](size_t i) { read_by_network(parts[i], *this); }, at_once);

  // Its ports may have shown that a stray is of a kind that no unit lacks.
  std::erase_if(parts, [&](const SurveyedPart& part) {
    return unit_of(part) == nullptr && units_lacking(status(), part.role).empty();
  });

  std::set<Login> refused;
  for (SurveyedPart& part : parts) {
    const api::Unit* unit = unit_of(part);
    const auto* stray = find_by(status().unassigned, &api::Unassigned::mac, part.mac);
    part.why_no_shell =
        part.role != Role::rnic && (unit != nullptr || stray->role) ? "" : "it is not identified";
    if (part.why_no_shell.empty())
      log_in(part, unit != nullptr ? rack.part_of(*unit, part.role) : rack.unassigned(*stray),
             *this, refused);
  }
  find_the_controller(*this, refused);
  require_client(controller);
}

}  // namespace gcipu
