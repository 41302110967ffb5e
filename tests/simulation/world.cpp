#include "tests/simulation/world.hpp"

#include "common/text/text.hpp"

namespace gcipu::simulation {

Json World::labels(const std::vector<std::string>& keys) {
  Json pins = Json::array();
  for (int position = 1; position <= pod.count(); ++position) {
    const Machine& machine = pod.machine(position);
    const Json label{{"serial", machine.serial},
                     {"bmc_mac", machine.bmc.mac.str()},
                     {"gateway_mac", machine.gateway.mac.str()},
                     {"rnic_mac", machine.rnic.mac.str()}};
    pins.push_back({{"unit", position}});
    for (const std::string& key : keys) pins.back()[key] = label.at(key);
  }
  return pins;
}

void World::boot() {
  daemon.start();
  for (int position = 1; position <= pod.count(); ++position) pod.machine(position).plug_in();
}

void World::restart() {
  daemon.kill();
  daemon.start();
}

std::string World::run(input::Command::Action action) {
  const RequestId request = daemon.send(std::move(action));
  if (!until([&] { return daemon.answers.contains(request); }))
    throw std::logic_error("a command got no answer");
  const Daemon::Answer& answer = daemon.answers.at(request);
  if (const auto* error = std::get_if<Error>(&answer)) throw Error(*error);
  return std::get<std::string>(answer);
}

const api::Unit& World::unit(int number) const {
  return status().units.at(static_cast<size_t>(number) - 1);
}

std::string World::states() const {
  std::vector<std::string> names;
  for (const api::Unit& shown : status().units) names.emplace_back(name_of(shown.state));
  return join(names, " ");
}

std::string World::codes() const {
  std::vector<std::string> names;
  for (const api::Warning& shown : status().warnings) names.push_back(shown.code);
  return join(names, " ");
}

const api::Warning* World::warning(std::string_view code) const {
  return find_where(status().warnings, [&](const auto& shown) { return shown.code == code; });
}

api::Warning World::wait_for_warning(std::string_view code, Duration limit) {
  if (!until([&] { return warning(code) != nullptr; }, limit))
    throw Error(fmt::format("no warning {} came; there are: {}", code, codes()));
  return *warning(code);
}

std::string World::logged() const { return join(transformed(daemon.log, &Event::message), "\n"); }

api::CheckLevel World::level() const { return daemon.model().report().check.level; }

ptrdiff_t World::times_logged(std::string_view text) const {
  return std::ranges::count_if(daemon.log, [&](const Event& event) {
    return event.message.find(text) != std::string::npos;
  });
}

bool World::holds(int number, const Machine& machine) const {
  const auto is = [](const std::optional<api::Part>& part, const Port& port) {
    return part && part->mac == port.mac && part->address == port.address;
  };
  const api::Unit& shown = unit(number);
  return is(shown.bmc, machine.bmc) && is(shown.gateway, machine.gateway) &&
         is(shown.rnic, machine.rnic);
}

bool World::is_right() {
  for (int number = 1; number <= pod.count(); ++number) {
    if (!holds(number, pod.machine(number))) return false;
  }
  return status().state == api::PodState::ready;
}

}  // namespace gcipu::simulation
