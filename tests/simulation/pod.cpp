#include "tests/simulation/pod.hpp"

#include "daemon/dhcp/datagram.hpp"

namespace gcipu::simulation {

Pod::Pod(Timeline& timeline, int count, api::FabricKind fabric)
    : timeline_(timeline), count_(count), fabric_(fabric) {
  add_link("uplink");
  kernel_.links[0].up = true;
  kernel_.links[0].addresses = {Prefix::parse("192.0.2.10/24").value()};
  kernel_.routes = {{Prefix{{}, 0}, last_index_}};
  add_link(management_link);
  for (int position = 1; position <= count; ++position) {
    const std::string link = is_switched() ? shared_rdma_link : fmt::format("r{}", position);
    add_machine(position).rdma_link = link;
    if (kernel_.find(link) == nullptr) add_link(link);
  }
}

Machine& Pod::machine(int position) {
  Machine& original = machines_.at(static_cast<size_t>(position) - 1);
  if (original.position == position) return original;
  return *find_where(machines_, [&](const Machine& found) { return found.position == position; });
}

Machine& Pod::add_machine(int position) {
  Machine& added = machines_.emplace_back(timeline_, machines_.size() + 1);
  added.position = position;
  added.on_power_change = [this] {
    if (!is_switched()) update_kernel();
  };
  for (Port* port : added.ports()) {
    port->send = [this, &added, port](Frame frame) {
      send_to_host(link_of(added, *port), std::move(frame));
    };
  }
  return added;
}

Machine& Pod::replace_machine(int position) {
  Machine& old = machine(position);
  old.unplug();
  old.position = 0;
  Machine& fresh = add_machine(position);
  fresh.rdma_link = std::exchange(old.rdma_link, "");
  return fresh;
}

Port& Pod::add_guest() {
  const size_t id = guests_.size();
  Port& guest = guests_.emplace_back(
      timeline_, Mac{{2, 9, 0, 0, static_cast<uint8_t>(id >> 8), static_cast<uint8_t>(id)}});
  guest.send = [this](Frame frame) { send_to_host(management_link, std::move(frame)); };
  return guest;
}

void Pod::set_switch(const std::string& link, bool is_on) {
  if (is_on) {
    dead_switches_.erase(link);
  } else {
    dead_switches_.insert(link);
  }
  update_kernel();
}

void Pod::set_chain_cable(int position, bool is_in) {
  if (is_in) {
    pulled_chain_cables_.erase(position);
  } else {
    pulled_chain_cables_.insert(position);
  }
  update_kernel();
}

void Pod::set_rdma_cable(int position, const std::string& link) {
  machine(position).rdma_link = link;
  update_kernel();
}

void Pod::swap_rdma_cables(int first, int second) {
  const std::string first_link = machine(first).rdma_link;
  const std::string second_link = machine(second).rdma_link;
  set_rdma_cable(first, "");
  set_rdma_cable(second, "");
  set_rdma_cable(first, second_link);
  set_rdma_cable(second, first_link);
  // A client asks again when its carrier returns.
  for (const int position : {first, second}) machine(position).rnic.start();
}

std::vector<std::string> Pod::addresses_of(const std::string& link) const {
  std::vector<std::string> addresses;
  if (const KernelLink* nic = kernel_.find(link)) {
    for (const Prefix& address : nic->addresses) addresses.push_back(address.str());
  }
  return addresses;
}

void Pod::add_link(const std::string& name) {
  const int index = ++last_index_;
  const Mac mac{{6, 0, 0, 0, static_cast<uint8_t>(index >> 8), static_cast<uint8_t>(index)}};
  kernel_.links.push_back({.index = index, .name = name, .mac = mac});
  update_kernel();
}

void Pod::delete_link(const std::string& name) {
  std::erase_if(kernel_.links, [&](const KernelLink& link) { return link.name == name; });
  update_kernel();
}

std::optional<Error> Pod::change_link(const LinkChange& change) {
  using Kind = LinkChange::Kind;
  KernelLink* link =
      find_where(kernel_.links, [&](const KernelLink& nic) { return nic.index == change.index; });
  if (link == nullptr) return Error("No such device");
  if (change.kind == Kind::set_mtu) link->mtu = change.mtu;
  if (change.kind == Kind::set_up) link->up = true;
  if (change.kind == Kind::remove_address) std::erase(link->addresses, change.address);
  if (change.kind == Kind::add_address && !contains(link->addresses, change.address))
    link->addresses.push_back(change.address);
  update_kernel();
  return std::nullopt;
}

void Pod::update_kernel() {
  for (KernelLink& link : kernel_.links) {
    bool has_peer = link.name == "uplink";
    if (link.name == management_link) has_peer = !pulled_chain_cables_.contains(count_);
    for (const Machine& peer : machines_) has_peer |= peer.is_on && peer.rdma_link == link.name;
    if (is_switched()) has_peer = !dead_switches_.contains(link.name);
    const bool carrier = link.up && has_peer;
    if (std::exchange(link.carrier, carrier) != carrier) ++link.carrier_changes;
  }
  on_kernel_change();
}

std::string Pod::link_of(const Machine& machine, const Port& port) const {
  if (&port == &machine.rnic) return machine.rdma_link;
  const bool is_cut_off = is_switched() ? pulled_chain_cables_.contains(machine.position)
                                        : pulled_chain_cables_.lower_bound(machine.position) !=
                                              pulled_chain_cables_.end();
  return is_cut_off ? "" : management_link;
}

bool Pod::is_lost(const std::string& link) {
  const KernelLink* nic = kernel_.find(link);
  return nic == nullptr || !nic->carrier || timeline_.below(100) < percent_lost;
}

void Pod::send_to_host(const std::string& link, Frame frame) {
  if (is_lost(link)) return;
  if (frame.protocol == Protocol::dhcp) {
    // A renewal goes nowhere if the host no longer answers ARP for the server's address.
    const Ipv4 to =
        std::get<dhcp::Datagram>(dhcp::decode_datagram(frame.payload, true)).destination.address;
    const auto& own = kernel_.find(link)->addresses;
    if (to != Ipv4::broadcast() && std::ranges::count(own, to, &Prefix::address) == 0) return;
  }
  timeline_.after(timeline_.up_to(2ms),
                  [this, link, frame = std::move(frame)] { on_frame(link, frame); });
}

void Pod::send_from_host(const std::string& link, const Frame& frame) {
  if (is_lost(link)) return;
  for (Machine& receiver : machines_) {
    for (Port* port : receiver.ports()) {
      if (port->is_addressed_by(frame) && link_of(receiver, *port) == link) port->receive(frame);
    }
  }
  for (Port& guest : guests_) {
    if (guest.is_addressed_by(frame) && link == management_link) guest.receive(frame);
  }
}

Machine* Pod::machine_at(Ipv4 address) {
  const auto reaches = [&](const Prefix& slice) { return slice.contains(address); };
  if (is_lost(management_link) ||
      std::ranges::none_of(kernel_.find(management_link)->addresses, reaches))
    return nullptr;
  return find_where(machines_, [&](const Machine& found) {
    return (found.bmc.address == address || found.gateway.address == address) &&
           !link_of(found, found.bmc).empty();
  });
}

}  // namespace gcipu::simulation
