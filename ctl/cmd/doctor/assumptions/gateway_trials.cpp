#include "common/files/peek.hpp"
#include "common/text/serial.hpp"
#include "ctl/cmd/doctor/assumptions/survey.hpp"

namespace gcipu {
namespace {

Seen try_gateway_ports(SurveyedPart& gateway, Survey& /*survey*/) {
  const auto closed = filtered(std::vector{2112, 8080, 8092, 9900},
                               [&](int port) { return !gateway.ports.contains(port); });
  return judge(closed.empty(), "all four are open",
               fmt::format("these are closed: {}", fmt::join(closed, ", ")));
}

Seen try_plain_http(SurveyedPart& gateway, Survey& /*survey*/) {
  if (!gateway.ports.contains(8092) && !gateway.ports.contains(9900))
    throw CannotCheck{"neither is open"};
  for (const int port : {8092, 9900}) {
    const std::string* greeting = find_value(gateway.ports, port);
    if (greeting != nullptr && !greeting->starts_with("HTTP/"))
      return {Judgement::fails, fmt::format("port {} does not answer in plain HTTP", port)};
  }
  return {Judgement::holds, "it answers in plain HTTP"};
}

Seen try_metrics(SurveyedPart& gateway, Survey& survey) {
  if (!gateway.ports.contains(2112)) throw CannotCheck{"it serves no metrics"};
  const auto is_a_bmcs = [&](const std::string& label) {
    const auto is_its = [&](const SurveyedPart& part) {
      return same_machine(part.read.serial.value_or(""), label);
    };
    return std::ranges::any_of(survey.parts, is_its);
  };
  std::set<std::string> machines;
  for (const std::string& label : gateway.read.labels.value_or(Words())) {
    if (looks_like_serial(label) || is_a_bmcs(label)) machines.insert(chassis_form(label));
  }
  if (machines.empty()) return {Judgement::fails, "no label holds a serial"};
  const api::Unit* unit = survey.unit_of(gateway);
  const bool may_be_own =
      unit == nullptr || !unit->serial || machines.contains(chassis_form(*unit->serial));
  const std::string saw = fmt::format("its labels name {}", fmt::join(machines, ", "));
  return judge(machines.size() == 1 && may_be_own, saw, saw);
}

Seen try_rdma_probe(SurveyedPart& gateway, Survey& survey) {
  const auto is_dark = [](const api::Link& link) { return link.state != api::LinkState::up; };
  const auto answers = gateway.read.answers_on_rdma;
  const api::Unit* unit = survey.unit_of(gateway);
  if (!answers) throw CannotCheck{"it has not been asked"};
  if (!*answers && (std::ranges::any_of(survey.status().links, is_dark) ||
                    (unit != nullptr && !unit->rnic.reachable)))
    throw CannotCheck{"its RDMA cable may not reach this host"};
  return judge(*answers, "it has answered there", "it has never answered there");
}

Seen try_renewal(SurveyedPart& gateway, Survey& /*survey*/) {
  // T1 is at most two minutes.
  constexpr int64_t latest = 150;
  const auto& last = gateway.read.dhcp;
  if (!last || (!last->is_renewal && last->age_seconds < latest))
    throw CannotCheck{"no renewal has been due yet"};
  const std::string saw = fmt::format("it last asked {} s ago", last->age_seconds);
  return judge(last->age_seconds < latest, saw, saw);
}

Seen try_rnic_mac(SurveyedPart& gateway, Survey& survey) {
  const api::Unit* unit = survey.unit_of(gateway);
  if (unit == nullptr || !unit->rnic.mac) throw CannotCheck{"its RNIC is not known"};
  const Words macs = words_in(lower_case(gateway.logged_in().ask("list_macs").finished.out));
  return judge(contains(macs, unit->rnic.mac->str()), "it is there",
               fmt::format("{} is not there", *unit->rnic.mac));
}

}  // namespace

std::vector<Trial> gateway_trials() {
  constexpr auto gateway = api::Role::gateway;
  using Part = SurveyedPart;
  return {
      {"gateway-ports", gateway, try_gateway_ports},
      {"gateway-http", gateway, try_plain_http},
      {"gateway-metrics", gateway, try_metrics},
      {"gateway-probe", gateway, try_rdma_probe},
      {"gateway-t1", gateway, try_renewal},
      {"gateway-ntp", gateway, try_time_server},
      {"gateway-ssh", gateway, try_ssh_login},
      {"gateway-vipu-admin", gateway,
       [](Part& part, Survey&) {
         const auto version = version_in(part.logged_in().ask("gateway_version").finished.out);
         return judge(version.has_value(), "it has " + version.value_or(""),
                      "it prints no version");
       }},
      {"gateway-services", gateway,
       [](Part& part, Survey&) {
         Gateway& shell = part.logged_in();
         shell.find_services();
         return Seen{Judgement::holds,
                     printable(shell.controller.name + " and " + shell.agent.name)};
       }},
      {"gateway-sudo", gateway,
       [](Part& part, Survey&) {
         return judge(part.logged_in().attempt("check_sudo").finished.succeeded(),
                      "sudo takes the password", "sudo refuses");
       }},
      {"gateway-date", gateway,
       [](Part& part, Survey&) {
         const std::string out = part.logged_in().ask("clock").finished.out;
         return judge(parse_integer(out).has_value(), "it gives its time",
                      "it prints " + printable(trim(out)));
       }},
      {"rnic-mac", gateway, try_rnic_mac},
      {"rnic-ping", api::Role::rnic,
       [](Part& part, Survey&) {
         if (!part.answers_ping) throw CannotCheck{"only root may send a ping here"};
         return judge(*part.answers_ping, "it answers",
                      "a ping is lost, which unequal MTUs can also cause");
       }},
      {"ipuof-port", api::Role::rnic,
       [](Part& part, Survey&) {
         return judge(part.ports.contains(ipuof_port), "it is open", "it is closed");
       }},
  };
}

}  // namespace gcipu
