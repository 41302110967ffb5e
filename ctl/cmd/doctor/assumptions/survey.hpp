#pragma once

#include "ctl/cmd/doctor/checks.hpp"
#include "ctl/cmd/gcctl/verbs.hpp"
#include "ctl/vipu/controller.hpp"

// `gcctl doctor --assumptions`. The daemon reads the parts' web services, since it alone knows
// their certificates and counts their failed logins. The tools' own readers do the rest.
namespace gcipu {

/// What a command of the profile printed. `entry` is its key there.
struct RecordedCommand {
  std::string entry;
  std::string command;
  int status = 0;
  std::string out;
  std::string err;
};
BOOST_DESCRIBE_STRUCT(RecordedCommand, (), (entry, command, status, out, err))

struct SurveyedPart {
  /// A device that the daemon could not identify is taken for what its ports suggest.
  api::Role role{};
  std::optional<int> unit;
  Mac mac;
  Ipv4 address;
  /// Each port that is open, with the first line that it sent.
  std::map<int, std::string> ports;
  api::PartSurvey read;
  /// It is empty after a login over SSH, and is not set if none was tried.
  std::optional<std::string> ssh_trouble;
  std::optional<bool> answers_ping;
  std::vector<RecordedCommand> commands;

  // These are not recorded.
  std::string name;
  std::optional<Gateway> shell;
  std::string why_no_shell;
  /// The login that was tried over SSH.
  std::string username;

  /// Throws CannotCheck unless it has taken a login over SSH.
  Gateway& logged_in() {
    if (!shell) throw CannotCheck{why_no_shell};
    return *shell;
  }
};
BOOST_DESCRIBE_STRUCT(SurveyedPart, (),
                      (role, unit, mac, address, ports, read, ssh_trouble, answers_ping, commands))

/// The machines that are looked at. Its parts hold pointers into it, so it stays where it is made.
struct Survey {
  Survey(const DoctorOptions& options, const Site& site);
  Survey(const Survey&) = delete;

  Rack rack;
  Facts facts;
  std::vector<SurveyedPart> parts;
  /// Of its fields, only those about ports and commands are used.
  SurveyedPart controller;

  const api::Status& status() const { return rack.status(); }
  /// Returns null for a part that is in no unit.
  const api::Unit* unit_of(const SurveyedPart& part) const {
    return find_by(status().units, &api::Unit::unit, part.unit);
  }
};

BOOST_DEFINE_ENUM_CLASS(Judgement, untried, holds, fails)

struct Seen {
  Judgement judgement{};
  std::string saw;
};

inline Seen judge(bool holds, std::string if_so, std::string if_not) {
  return holds ? Seen{Judgement::holds, std::move(if_so)}
               : Seen{Judgement::fails, std::move(if_not)};
}

/// Tries one assumption. If it throws CannotCheck that is untried, and with Error it fails.
struct Trial {
  const char* id;
  /// It is run on each part of this kind, or else once, with the controller.
  std::optional<api::Role> role;
  Seen (*run)(SurveyedPart& part, Survey& survey);
};

std::vector<Trial> bmc_trials();
std::vector<Trial> gateway_trials();
std::vector<Trial> vipu_trials();
std::vector<Trial> host_trials();

/// These two serve for BMCs and gateways alike.
Seen try_ssh_login(SurveyedPart& part, Survey& survey);
Seen try_time_server(SurveyedPart& part, Survey& survey);

struct AssumptionResult {
  std::string id;
  Judgement result{};
  std::string saw;
  std::string fix;
  std::string assumption;
};
BOOST_DESCRIBE_STRUCT(AssumptionResult, (), (id, result, saw, fix, assumption))

/// Writes the file that `./dev replay` reads, and returns a list of what it holds.
std::string write_recording(const std::string& path, const Survey& survey,
                            const std::vector<AssumptionResult>& results);

int try_assumptions(const DoctorOptions& options);

}  // namespace gcipu
