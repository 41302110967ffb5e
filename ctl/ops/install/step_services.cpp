#include "common/files/peek.hpp"
#include "ctl/host/survey/host_services.hpp"
#include "ctl/host/survey/service.hpp"
#include "ctl/ops/install/steps.hpp"

namespace gcipu {
namespace {

struct ServiceOffer {
  const char* program;
  const char* question;
  bool is_asked_for;
  std::vector<DropIn> files;
};

/// Only a first install asks, so that an admin who has said no is not asked for ever.
bool is_wanted(Session& session, const Host& host, const ServiceOffer& offer) {
  if (offer.is_asked_for || exists(offer.files.front().path)) return true;
  return !host.status && session.is_interactive() && find_program(offer.program) &&
         session.console.confirm(offer.question, true);
}

Changes changes_for(const ServiceOffer& offer) {
  Changes changes;
  for (const DropIn& file : offer.files) {
    if (peek(file.path) == trim(file.content)) continue;
    changes.push_back({"write " + file.path, [file](Receipt& receipt) {
                         receipt.write_file(file.path, file.content, 0644);
                       }});
  }
  if (!changes.empty()) {
    changes.push_back(
        {fmt::format("restart {}, if it runs", offer.program),
         [path = offer.files.front().path](Receipt&) { restart_readers_of({path}); }});
  }
  return changes;
}

/// The machines are told of the host first, and of no address that it has given up.
Words ntp_servers_with(Ipv4 ours, const Host& host, const Settings& settings) {
  Words servers{ours.str()};
  for (const Ipv4 other : settings.ntp_servers) {
    const auto earlier = value_or_empty(host.pod_addresses, settings.mgmt);
    if (other != ours && find_by(earlier, &Prefix::address, other) == nullptr)
      servers.push_back(other.str());
  }
  return servers;
}

}  // namespace

void require_services(const HostFlags& flags) {
  const auto require = [](const char* program, const char* package, const char* flag) {
    if (find_program(program)) return;
    throw Error(fmt::format("{} needs {}, which this host lacks", flag, package),
                fmt::format("install the package {}, and run this again", package));
  };
  if (flags.serve_time) require("chronyd", "chrony", "--serve-time");
  if (flags.collect_logs) require("rsyslogd", "rsyslog", "--collect-logs");
}

void offer_services(Session& session, const Host& host, Json& settings) {
  const Settings before = settings_from(settings);
  if (before.is_observer()) return;
  const std::vector<Prefix> ours = before.management_slices();
  const Ipv4 address = ours.front().address;

  const ServiceOffer time{"chronyd", "Serve the machines this host's time, with chrony?",
                          session.options.host.serve_time, time_drop_ins(ours)};
  if (is_wanted(session, host, time)) {
    Changes changes = changes_for(time);
    if (!contains(before.ntp_servers, address)) {
      settings["ntp_servers"] = ntp_servers_with(address, host, before);
      changes.push_back(
          {fmt::format("name {} as the time server in each lease, from its next renewal", address),
           [&](Receipt& receipt) {
             write_settings(receipt, settings);
             call_daemon(api::Reload{});
           }});
    }
    session.offer(changes, /*given_by_flag=*/true, "");
  }

  const ServiceOffer logs{"rsyslogd", "Collect the machines' logs here, with rsyslog?",
                          session.options.host.collect_logs, log_drop_ins(ours)};
  const Changes changes = is_wanted(session, host, logs) ? changes_for(logs) : Changes();
  if (changes.empty()) return;
  session.offer(changes, /*given_by_flag=*/true, "");
  session.console.say(
      fmt::format("The logs will be in {}. To have the machines send them, run `rack_tool "
                  "logging-server --address {} --port {} --device gw`, and again with bmc.",
                  machine_log_folder, address, syslog_port));
}

}  // namespace gcipu
