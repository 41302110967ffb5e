#include "tests/simulation/probes.hpp"

#include "daemon/model/machines/logins.hpp"

namespace gcipu::simulation {

using Mode = WebService::Mode;
using Outcome = input::VisitEnded::Outcome;

void Probes::report_after(Duration delay, const ProbeRef& probe, Finding finding) {
  timers_.after(delay + timeline_.up_to(20ms),
                [this, probe, finding = std::move(finding)] { report(probe, finding); });
}

Machine* Probes::bmc_at(const ProbeRef& probe) {
  Machine* machine = pod_.machine_at(probe.address);
  return machine != nullptr && machine->bmc.address == probe.address ? machine : nullptr;
}

Machine* Probes::gateway_at(const ProbeRef& probe) {
  Machine* machine = pod_.machine_at(probe.address);
  return machine != nullptr && machine->gateway.address == probe.address ? machine : nullptr;
}

void Probes::start(const effect::Identify& identify) {
  input::Identified found;
  if (const Machine* bmc = bmc_at(identify.probe); bmc != nullptr && bmc->web.mode == Mode::answers)
    found = {Role::bmc, bmc->web.foreign_maker};
  if (gateway_at(identify.probe) != nullptr) found = {Role::gateway};
  report_after(0s, identify.probe, found);
}

void Probes::start(const effect::CheckGateway& check) {
  const Machine* machine = gateway_at(check.probe);
  input::GatewayChecked found{.answers = machine != nullptr};
  if (machine != nullptr && check.read_metrics) {
    found.labels.emplace();
    if (machine->metrics_name_serial) found.labels->push_back(machine->serial);
  }
  report_after(0s, check.probe, found);
}

void Probes::start(const effect::CheckBmc& check) {
  const Machine* machine = bmc_at(check.probe);
  if (machine == nullptr || machine->web.mode == Mode::stopped)
    return report_after(0s, check.probe, input::BmcChecked{});
  const WebService& web = machine->web;
  if (web.mode == Mode::stalls)
    return report_after(10s, check.probe, input::BmcChecked{.stall = "it did not answer in time"});
  report_after(0s, check.probe, input::BmcChecked{true, web.certificate, web.foreign_maker});
}

void Probes::start(const effect::CheckPort& check) {
  const Endpoint& target = check.targets.front().endpoint;
  const Machine* machine = pod_.machine_at(target.address);
  for (int position = 1; position <= pod_.count(); ++position) {
    if (pod_.machine(position).rnic.address == target.address) machine = &pod_.machine(position);
  }
  // The controller of a switched pod is on the host, and always runs.
  const bool is_open = check.targets.front().link == "lo" ||
                       (machine != nullptr && !machine->closed_ports.contains(target.port));
  timers_.after(10ms, [this, check, is_open] { submit_(input::PortChecked{check, is_open}); });
}

void Probes::start(const effect::TagLogin& request) {
  // The same few logins come in every scenario, and each takes real time.
  static std::map<std::pair<Login, std::string>, std::string> known;
  std::string& tag = known[{request.login, request.salt}];
  if (tag.empty()) tag = login_tag(request.login, request.salt);
  timers_.after(13ms, [this, request, tag] { submit_(input::LoginTagged{request.login, tag}); });
}

input::HealthRead Probes::read_health(const HealthPlan& plan, Machine& machine) {
  WebService& web = machine.web;
  ++web.health_reads;
  input::HealthRead found{plan.pages, machine.is_on ? Power::on : Power::off, web.sensors,
                          web.sensor_trouble};
  if (!web.sensor_trouble.empty()) found.sensors.clear();
  for (SensorReading& reading : found.sensors) {
    if (!machine.is_on) reading.value = 0;
  }
  if (plan.read_log) found.log_trouble = web.log_trouble;
  if (plan.read_log) found.log = web.log_trouble.empty() ? web.log : std::vector<BmcLogEntry>();
  return found;
}

void Probes::start(const effect::VisitBmc& visit) {
  Machine* machine = bmc_at(visit.probe);
  if (machine == nullptr)
    return report_after(1s, visit.probe,
                        input::VisitEnded{Outcome::failed, "it cannot be reached"});
  ++machine->web.passwords_seen;
  timers_.after(machine->web.delay, [this, visit, machine] { log_in(visit, *machine); });
}

void Probes::log_in(const effect::VisitBmc& visit, Machine& machine) {
  WebService& web = machine.web;
  if (web.drops_logins)
    return report(visit.probe, input::VisitEnded{Outcome::failed, "it closed the connection"});
  if (visit.login.password != web.password) {
    ++web.failed_logins;
    return report(visit.probe, input::VisitEnded{Outcome::login_refused});
  }
  report(visit.probe, input::LoggedIn{});
  timers_.after(web.delay, [this, visit, &machine] { finish_visit(visit, machine); });
}

void Probes::finish_visit(const effect::VisitBmc& visit, Machine& machine) {
  WebService& web = machine.web;
  if (!visit.new_password.empty()) {
    if (!web.keeps_password) web.password = visit.new_password;
    // The BMC has the new password a moment before the daemon hears so.
    timers_.after(web.delay, [this, visit] {
      report(visit.probe, input::PasswordChanged{});
      report(visit.probe, input::VisitEnded{Outcome::cut_short});
    });
    return;
  }
  if (visit.power) {
    report(visit.probe, input::ReadyToSwitch{visit.power->request});
    if (std::exchange(may_switch_, std::nullopt) == visit.power->request) {
      if (visit.power->is_locator) {
        web.locator_is_lit = visit.power->on;
      } else {
        ++web.power_requests;
        visit.power->on ? machine.power_on() : machine.power_off();
      }
      report(visit.probe, input::PowerSent{visit.power->request});
    }
  }
  if (visit.read_inventory) {
    report(visit.probe, input::InventoryRead{.serial = web.serial,
                                             .serial_source = "the chassis",
                                             .firmware = web.firmware,
                                             .has_foreign_chassis = web.has_foreign_chassis});
  }
  if (visit.health && web.refuses_a_page) {
    ++web.failed_logins;
    return report(visit.probe, input::VisitEnded{Outcome::login_refused});
  }
  if (visit.health) report(visit.probe, read_health(*visit.health, machine));
  report(visit.probe, input::VisitEnded{.power = machine.is_on ? Power::on : Power::off});
}

}  // namespace gcipu::simulation
