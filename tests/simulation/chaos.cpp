#include "tests/simulation/chaos.hpp"

namespace gcipu::simulation {

void Chaos::run(uint64_t steps) {
  if (world.pod.is_switched()) {
    // What a label leaves out must be found by evidence.
    std::vector<std::string> keys{"bmc_mac", "gateway_mac", "rnic_mac"};
    keys.resize(1 + world.timeline.below(keys.size()));
    world.daemon.configure_racks({{"units", world.labels(keys)}});
  }
  world.boot();
  for (uint32_t left = world.timeline.below(4); left > 0; --left) suffer_fault();
  wait_until_whole();
  // The last good copy of the state is one write behind, and must know the whole pod too.
  world.timeline.pass(10s);
  world.run(api::SetForwarding{true});
  has_been_whole_ = true;
  while (world.daemon.steps < steps) {
    suffer_fault();
    wait_until_whole();
  }
}

void Chaos::suffer_fault() {
  ++faults;
  // Half of the waits are short, since that is where the races are.
  const auto wait = [&timeline = world.timeline] {
    timeline.pass(timeline.up_to(timeline.below(2) == 0 ? 30ms : 10s));
  };
  wait();
  const bool is_wide = has_been_whole_ && world.pod.is_switched() && world.timeline.below(3) == 0;
  const Repair repair = is_wide ? begin_wide_fault() : begin_fault();
  wait();
  interrupt();
  wait();
  note("the fault ends");
  repair();
}

Chaos::Repair Chaos::begin_fault() {
  Pod& pod = world.pod;
  Disk& disk = world.daemon.disk;
  const int position = 1 + static_cast<int>(world.timeline.below(world.status().units.size()));
  const std::string cable = pod.machine(position).rdma_link;
  const std::string link = world.timeline.below(2) == 0 ? management_link : cable;
  const auto change_the_state = [&] {
    world.daemon.send(pod.is_switched() ? api::AssignUnit{position, pod.machine(position).serial}
                                        : api::AssignUnit{.unit = position, .link = cable});
    if (world.timeline.below(2) == 0) world.daemon.send(api::UnassignUnit{position});
  };
  switch (world.timeline.below(has_been_whole_ ? 9 : 8)) {
    case 0:
      note(fmt::format("the management cable into machine {} is pulled", position));
      pod.set_chain_cable(position, false);
      return [&pod, position] { pod.set_chain_cable(position, true); };
    case 1:
      note(fmt::format("the cable in {} is pulled", cable));
      pod.set_rdma_cable(position, "");
      return [&pod, position, cable] { pod.set_rdma_cable(position, cable); };
    case 2:
      note(link + " is deleted");
      pod.delete_link(link);
      return [&pod, link] { pod.add_link(link); };
    case 3: {
      note(link + " loses its address");
      const KernelLink nic = *pod.kernel().find(link);
      for (const Prefix& address : nic.addresses)
        pod.change_link({LinkChange::Kind::remove_address, link, nic.index, address});
      return [] {};
    }
    case 4:
      note("packets are lost");
      pod.percent_lost = 40;
      return [&pod] { pod.percent_lost = 0; };
    case 5:
      note("the disk is slow");
      disk.write_time = 2s;
      change_the_state();
      return [&disk] { disk.write_time = Disk().write_time; };
    case 6:
      note("the disk is full");
      disk.failure = "No space left on device";
      change_the_state();
      return [&disk] { disk.failure.clear(); };
    case 7:
      note(pod.is_switched() ? "the switch on " + link + " reboots" : "nothing is wrong");
      pod.set_switch(link, false);
      return [&pod, link] { pod.set_switch(link, true); };
    default:
      note("the state file is cut short");
      world.daemon.kill();
      disk.state.resize(1 + world.timeline.below(disk.state.size() - 3));
      world.daemon.start();
      return [] {};
  }
}

Chaos::Repair Chaos::begin_wide_fault() {
  Pod& pod = world.pod;
  const auto for_each_machine = [&pod](auto act) {
    for (int position = 1; position <= pod.count(); ++position) act(pod.machine(position));
  };
  const auto leave = [this] { neighbour_.stop(); };
  switch (world.timeline.below(4)) {
    case 0:
      note("the rack loses its power");
      for_each_machine([](Machine& machine) { machine.unplug(); });
      return [=] { for_each_machine([](Machine& machine) { machine.plug_in(); }); };
    case 1:
      note("every BMC stalls");
      for_each_machine([](Machine& machine) { machine.web.mode = WebService::Mode::stalls; });
      world.timeline.pass(world.timeline.up_to(40s));
      return [=] {
        for_each_machine([](Machine& machine) { machine.web.mode = WebService::Mode::answers; });
      };
    case 2:
      note("a neighbour takes the address of the first BMC");
      neighbour_.take(pod.machine(1).bmc.address.value());
      return leave;
    default:
      note("a second DHCP server answers");
      neighbour_.announce_as_server();
      return leave;
  }
}

void Chaos::interrupt() {
  const uint32_t choice = world.timeline.below(4);
  if (choice == 0) {
    note("the settings are reloaded");
    world.daemon.send(input::Reload{world.daemon.configuration()});
  } else if (choice == 1) {
    const int position = 1 + static_cast<int>(world.timeline.below(world.status().units.size()));
    note(fmt::format("machine {} reboots", position));
    world.pod.machine(position).unplug();
    world.pod.machine(position).plug_in();
  } else {
    note(choice == 2 ? "the daemon is killed" : "the daemon is restarted");
    choice == 2 ? world.daemon.kill() : world.daemon.stop();
    world.timeline.pass(world.timeline.up_to(3s));
    world.daemon.start();
  }
}

void Chaos::wait_until_whole() {
  // A BMC whose first two logins were both cut short is left alone for 20 minutes.
  if (world.until([this] { return promises_.is_whole(); }, has_been_whole_ ? 2min : 25min)) return;
  throw BrokenPromise(fmt::format("the pod did not recover: its units are {}, with the warnings {}",
                                  world.states(), world.codes()));
}

void Chaos::note(const std::string& what) {
  world.daemon.log.push_back({.name = "CHAOS", .message = what});
}

}  // namespace gcipu::simulation
