#include "tests/simulation/port.hpp"

#include "daemon/dhcp/datagram.hpp"
#include "daemon/model/links/arp.hpp"

namespace gcipu::simulation {

using dhcp::Type;

void Port::start() {
  if (sites_address) return take(*sites_address);
  stop();
  is_up_ = true;
  // Some clients remember their lease across a boot, and some do not.
  if (promised && timeline_.below(2) == 0) {
    next(timeline_.up_to(1s), [this, remembered = *promised] { request(remembered, {}); });
  } else {
    next(timeline_.up_to(1s), [this] { discover(); });
  }
}

void Port::stop() {
  timers_.cancel();
  is_up_ = false;
  address.reset();
}

void Port::take(Ipv4 fixed) {
  stop();
  is_up_ = true;
  address = fixed;
  send_arp(/*is_reply=*/false, fixed, fixed);
}

void Port::announce_as_server() {
  const wire::Bytes offer = dhcp::encode({.type = Type::offer, .chaddr = mac}).value();
  const Endpoint source{Ipv4::parse("198.51.100.1").value(), dhcp::server_port};
  send({Protocol::dhcp, mac, Mac::broadcast(),
        dhcp::encode_datagram({source, {Ipv4::broadcast(), dhcp::client_port}, offer})});
}

void Port::next(Duration delay, std::function<void()> action) {
  timers_.cancel();
  timers_.after(delay, std::move(action));
}

void Port::discover() {
  address.reset();
  send_dhcp({.type = Type::discover}, Ipv4::broadcast());
  next(3s + timeline_.up_to(2s), [this] { discover(); });
}

void Port::request(Ipv4 wanted, std::optional<Ipv4> server) {
  dhcp::Message message{.type = Type::request};
  message.add32(dhcp::Option::requested_address, wanted.value);
  if (server) message.add32(dhcp::Option::server_id, server->value);
  send_dhcp(message, Ipv4::broadcast());
  next(4s, [this] { discover(); });
}

void Port::renew() {
  const Time now = timeline_.now();
  if (now >= expires_at_ || !address) return discover();
  send_dhcp({.type = Type::request, .ciaddr = *address},
            now < rebind_at_ ? server_ : Ipv4::broadcast());
  next(30s, [this] { renew(); });
}

void Port::take_lease(const dhcp::Message& ack) {
  const auto time = [&](dhcp::Option option) { return 1s * wire::u32(*ack.find(option), 0); };
  const Duration lease = time(dhcp::Option::lease_time);
  address = ack.yiaddr;
  if (lease > 24h) promised = address;
  server_ = ack.address_option(dhcp::Option::server_id).value();
  rebind_at_ = timeline_.now() + time(dhcp::Option::rebinding_time);
  expires_at_ = timeline_.now() + lease;
  next(ignores_renewal_time ? lease / 2 : time(dhcp::Option::renewal_time), [this] { renew(); });
}

void Port::receive(const Frame& frame) {
  if (frame.protocol == Protocol::arp) {
    const Arp asked = decode_arp(frame.payload).value();
    if (asked.target == address ||
        (also_answers_for != nullptr && asked.target == also_answers_for->address))
      send_arp(/*is_reply=*/true, asked.target, asked.sender);
    return;
  }
  const auto datagram = std::get<dhcp::Datagram>(dhcp::decode_datagram(frame.payload, false));
  const auto reply = std::get<dhcp::Message>(dhcp::decode(datagram.payload));
  if (!reply.is_reply() || reply.chaddr != mac || reply.xid != xid_) return;
  xid_ = 0;
  if (reply.type == Type::offer)
    request(reply.yiaddr, reply.address_option(dhcp::Option::server_id));
  if (reply.type == Type::ack) take_lease(reply);
  if (reply.type == Type::nak) discover();
}

void Port::send_dhcp(dhcp::Message message, Ipv4 to) {
  message.xid = xid_ = 1 + timeline_.below(1 << 30);
  message.chaddr = mac;
  const wire::Bytes payload = dhcp::encode(message).value();
  send({Protocol::dhcp, mac, Mac::broadcast(),
        dhcp::encode_datagram(
            {{message.ciaddr, dhcp::client_port}, {to, dhcp::server_port}, payload})});
}

void Port::send_arp(bool is_reply, Ipv4 sender, Ipv4 target) {
  constexpr size_t operation_byte = 7;
  wire::Bytes packet = encode_arp_request(mac, sender, target);
  if (is_reply) packet[operation_byte] = 2;
  send({Protocol::arp, mac, Mac::broadcast(), std::move(packet)});
}

}  // namespace gcipu::simulation
