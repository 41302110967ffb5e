#include "tests/simulation/promises.hpp"

#include "daemon/dhcp/datagram.hpp"
#include "daemon/store/state_file.hpp"

namespace gcipu::simulation {
namespace {

template <typename... Args>
void require(bool holds, fmt::format_string<Args...> otherwise, Args&&... args) {
  if (!holds) throw BrokenPromise(fmt::format(otherwise, std::forward<Args>(args)...));
}

const dhcp::Binding* binding_of(const State& state, const Mac& mac) {
  for (const auto& [link, bindings] : state.bindings) {
    if (const dhcp::Binding* binding = find_value(bindings, mac)) return binding;
  }
  return nullptr;
}

}  // namespace

Promises::Promises(World& world) : world_(world) {
  world.daemon.on_step = [this](const Effects& effects) {
    for (const Effect& effect : effects) check(effect);
    check_leases();
    check_units();
  };
}

void Promises::check(const Effect& effect) {
  if (const auto* change = std::get_if<LinkChange>(&effect)) {
    require(change->kind != LinkChange::Kind::remove_address && change->link != "uplink",
            "the daemon went to {}", change->describe());
  }
  if (const auto* frame = std::get_if<effect::SendFrame>(&effect)) check_ack(*frame);
  if (const auto* visit = std::get_if<effect::VisitBmc>(&effect))
    require(!visit->power, "the BMC {} was switched unasked", visit->probe.mac);
}

void Promises::check_ack(const effect::SendFrame& frame) {
  if (frame.reply != dhcp::Type::ack) return;
  const auto datagram = std::get<dhcp::Datagram>(dhcp::decode_datagram(frame.payload, false));
  const auto ack = std::get<dhcp::Message>(dhcp::decode(datagram.payload));
  const Disk& disk = world_.daemon.disk;
  if (disk.state != read_.state || disk.journal != read_.journal) {
    read_ = {.state = disk.state, .journal = disk.journal};
    stored_ = disk.load(world_.timeline.now());
  }
  const dhcp::Binding* binding = binding_of(stored_, ack.chaddr);
  require(binding != nullptr && binding->address == ack.yiaddr,
          "{} was given {} before that was on disk", ack.chaddr, ack.yiaddr);
}

void Promises::check_leases() const {
  std::vector<Ipv4> in_use;
  for (int position = 1; position <= world_.pod.count(); ++position) {
    for (const Port* port : world_.pod.machine(position).ports()) {
      if (port->address) {
        require(!contains(in_use, *port->address), "two parts use {}", *port->address);
        in_use.push_back(*port->address);
      }
      if (!port->promised) continue;
      const dhcp::Binding* binding = binding_of(world_.daemon.model().state(), port->mac);
      require(binding != nullptr && binding->address == port->promised, "{} has lost {}", port->mac,
              *port->promised);
    }
  }
}

void Promises::check_units() const {
  require(world_.status().state != PodState::ready || world_.level() != api::CheckLevel::critical,
          "the pod is ready, though no job could run");
  for (const api::Unit& unit : world_.status().units) {
    const auto check_part = [&](const std::optional<Mac>& shown, const Port& port) {
      require(shown ? shown == port.mac : !targets_, "unit {} should have {}", unit.unit, port.mac);
    };
    const Machine& machine = world_.pod.machine(unit.unit);
    check_part(unit.bmc ? unit.bmc->mac : std::nullopt, machine.bmc);
    check_part(unit.gateway ? unit.gateway->mac : std::nullopt, machine.gateway);
    check_part(unit.rnic.mac, machine.rnic);
  }
}

bool Promises::is_whole() {
  if (!world_.is_right()) return false;
  const api::Status& status = world_.status();
  // These two outlast their cause on purpose.
  for (const api::Warning& warning : status.warnings) {
    if (warning.code != "address-removed" && warning.code != "state-damaged") return false;
  }
  for (const api::Link& link : status.links) {
    if (world_.pod.addresses_of(link.name) != std::vector{link.address.str()}) return false;
  }
  std::vector<Endpoint> targets;
  for (const api::Port& port : status.forwarding.ports) targets.push_back(port.target);
  if (!targets_) targets_ = targets;
  return targets == targets_;
}

}  // namespace gcipu::simulation
