#include <set>

#include "daemon/dhcp/cable_pool.hpp"
#include "daemon/dhcp/engine.hpp"
#include "daemon/dhcp/shared_pool.hpp"
#include "tests/unit/helpers.hpp"

using namespace gcipu;
using namespace gcipu::dhcp;
using namespace gcipu::test;
using namespace std::chrono_literals;

namespace {

template <typename KindOfPool>
struct ServerWith {
  ServerWith() { pool.policy.slices = {prefix("10.0.0.1/28")}; }

  Bindings bindings;
  KindOfPool pool{bindings};
  Circumstances circumstances{Time{} + 1h};
  const Ipv4 host = ip("10.0.0.1");

  static Message from(size_t client, Type type, std::optional<Ipv4> wanted = {},
                      std::optional<Ipv4> server = {}) {
    Message message{.type = type, .xid = 7, .chaddr = mac(client)};
    if (wanted) message.add32(dhcp::Option::requested_address, wanted->value);
    if (server) message.add32(dhcp::Option::server_id, server->value);
    return message;
  }
  Outcome send(const Message& message) {
    return respond(pool, {message, message.chaddr}, circumstances);
  }
  Outcome holding(size_t client, Type type, Ipv4 address) {
    return send({.type = type, .ciaddr = address, .chaddr = mac(client)});
  }
  Ipv4 lease(size_t client) {
    const Reply offer = send(from(client, Type::discover)).reply.value();
    return send(from(client, Type::request, offer.message.yiaddr, offer.source))
        .reply.value()
        .message.yiaddr;
  }
  void pass(Duration time) {
    circumstances.now += time;
    pool.expire(circumstances.now);
  }
};

using Server = ServerWith<SharedPool>;

bool is(const Outcome& outcome, Type type) {
  return outcome.reply && outcome.reply->message.type == type;
}

uint32_t number(const Outcome& outcome, dhcp::Option option) {
  return outcome.reply.value().message.address_option(option).value().value;
}

}  // namespace

TEST_CASE_METHOD(Server, "the first ACK needs a write, and a renewal none") {
  const Outcome offer = send(from(1, Type::discover));
  CHECK((is(offer, Type::offer) && !offer.changed));
  const Outcome ack = send(from(1, Type::request, ip("10.0.0.2"), host));
  CHECK((is(ack, Type::ack) && ack.changed));
  CHECK(number(ack, dhcp::Option{option_code::mask}) == 0xfffffff0);
  CHECK(number(ack, dhcp::Option::lease_time) == 180);

  bindings.at(mac(1)).kept = true;
  const Outcome renewal = holding(1, Type::request, ip("10.0.0.2"));
  CHECK((is(renewal, Type::ack) && !renewal.changed));
  CHECK(number(renewal, dhcp::Option::lease_time) == 7 * 86400);
  CHECK(number(renewal, dhcp::Option::renewal_time) == 120);
  CHECK(number(renewal, dhcp::Option::rebinding_time) == 300);
}

TEST_CASE_METHOD(Server, "replies go where RFC 2131 section 4.1 says") {
  const auto destination = [&](const Message& m) {
    return send(m).reply.value().destinations.at(0);
  };
  const Destination everyone{Mac::broadcast(), {Ipv4::broadcast(), 68}};
  Message message = from(1, Type::discover);
  CHECK(destination(message) == Destination{mac(1), {ip("10.0.0.2"), 68}});
  message.broadcast = true;
  CHECK(destination(message) == everyone);
  message.giaddr = ip("10.0.0.9");
  CHECK(destination(message).endpoint == Endpoint{ip("10.0.0.9"), 67});
  CHECK(destination(from(1, Type::request, ip("192.168.0.7"))) == everyone);
  message.giaddr = ip("10.1.0.9");
  CHECK(send(message).drop == Drop::foreign_relay);
}

TEST_CASE_METHOD(Server, "the client id is echoed, and never decides the address") {
  const auto offered = [&](size_t client, const wire::Bytes& id) {
    Message message = from(client, Type::discover);
    message.add(dhcp::Option::client_id, id);
    const Message reply = send(message).reply.value().message;
    CHECK(*reply.find(dhcp::Option::client_id) == id);
    return reply.yiaddr;
  };
  CHECK(offered(1, {1, 1}) == offered(1, {2, 2}));
  CHECK(offered(1, {1, 1}) != offered(2, {1, 1}));
}

TEST_CASE_METHOD(Server, "a stale address is refused, unless another server was chosen") {
  lease(1);
  CHECK(is(send(from(2, Type::request, ip("10.0.0.2"))), Type::nak));
  CHECK(is(holding(2, Type::request, ip("172.16.0.9")), Type::nak));
  const Outcome elsewhere = send(from(2, Type::request, ip("172.16.0.9"), ip("172.16.0.1")));
  CHECK((!elsewhere.reply && elsewhere.drop == Drop::chose_other_server));
  CHECK(is(holding(3, Type::request, ip("10.0.0.11")), Type::ack));
}

TEST_CASE_METHOD(Server, "release and expiry leave a part's address its own") {
  const Ipv4 address = lease(1);
  bindings.at(mac(1)).kept = true;
  CHECK(holding(2, Type::release, address).drop == Drop::not_its_address);
  holding(1, Type::release, address);
  pass(24h * 400);
  CHECK(lease(2) != address);
  CHECK(lease(1) == address);
}

TEST_CASE_METHOD(Server, "a newcomer loses its binding once it has expired and is silent") {
  const Ipv4 address = lease(1);
  circumstances.now += 11min;
  pool.notice(mac(1), address, circumstances.now);
  pass(1s);
  CHECK(bindings.at(mac(1)).state == LeaseState::expired);
  pass(1min);
  CHECK(bindings.empty());
}

TEST_CASE_METHOD(Server, "a declined address is set aside for a while") {
  const Ipv4 address = lease(1);
  send(from(1, Type::decline, address, host));
  CHECK(lease(1) != address);
  CHECK(lease(2) != address);
  pass(quarantine_time);
  CHECK(lease(3) == address);
}

TEST_CASE_METHOD(Server, "INFORM gets parameters and no lease") {
  pool.policy.ntp_servers = {host};
  const Outcome outcome = holding(1, Type::inform, ip("10.0.0.5"));
  CHECK(number(outcome, dhcp::Option{option_code::ntp_servers}) == host.value);
  CHECK(outcome.reply->message.find(dhcp::Option::lease_time) == nullptr);
  CHECK((outcome.reply->message.yiaddr.is_zero() && bindings.empty()));
}

TEST_CASE_METHOD(Server,
                 "strangers wait for an inspection, and get nothing beside another server") {
  const Ipv4 known = lease(1);
  circumstances.inspecting = true;
  CHECK(send(from(2, Type::discover)).deferred);
  CHECK(is(holding(1, Type::request, known), Type::ack));
  circumstances = {circumstances.now, false, true};
  CHECK(send(from(2, Type::request, ip("172.16.0.9"))).drop == Drop::other_server_present);
  CHECK(lease(1) == known);
}

TEST_CASE_METHOD(ServerWith<CablePool>, "an RDMA address belongs to its cable") {
  const Ipv4 address = lease(1);
  CHECK(send(from(2, Type::discover)).drop == Drop::cable_in_use);
  pass(silence_limit);
  CHECK(lease(2) == address);
  CHECK(bindings.size() == 1);
}

TEST_CASE_METHOD(Server, "a flood of DISCOVERs cannot shut a client out") {
  for (size_t client = 100; client < 200; ++client) send(from(client, Type::discover));
  for (size_t client = 1; client <= 13; ++client) CHECK(!lease(client).is_zero());
  CHECK(send(from(14, Type::discover)).drop == Drop::pool_exhausted);
}

TEST_CASE_METHOD(Server, "the spare addresses go only to a client that asks again") {
  pool.policy.spare = 2;
  for (size_t client = 1; client <= 11; ++client) lease(client);
  const Ipv4 spare = ip("10.0.0.13");
  const auto flood = [&](size_t first) {
    for (size_t client = first; client < first + 200; ++client) {
      REQUIRE_FALSE(send(from(client, Type::discover)).reply);
      REQUIRE(is(holding(client, Type::request, spare + 1), Type::nak));
    }
  };
  CHECK(send(from(14, Type::discover)).drop == Drop::pool_exhausted);
  flood(1000);
  CHECK(send(from(14, Type::discover)).reply.value().message.yiaddr == spare);
  flood(2000);
  CHECK(is(send(from(14, Type::request, spare, host)), Type::ack));
}

TEST_CASE_METHOD(Server,
                 "strangers that fill the pool give way in the end, if the pod lacks a part") {
  for (size_t client = 1; client <= 13; ++client) lease(client);
  bindings.at(mac(1)).kept = true;
  const auto renewal = [&](size_t client) {
    return holding(client, Type::request, bindings.at(mac(client)).address);
  };
  const auto wait_in_vain = [&] {
    for (auto& [client, binding] : bindings) binding.heard = circumstances.now;
    for (int attempt = 0; attempt < 2; ++attempt)
      REQUIRE_FALSE(send(from(14, Type::discover)).reply);
  };
  pool.policy.lacks_parts = [] { return true; };
  pool.policy.identified = {mac(3)};
  wait_in_vain();
  CHECK(is(renewal(2), Type::ack));
  circumstances.now += probation + 1s;
  CHECK(is(renewal(2), Type::ack));
  wait_in_vain();
  CHECK((is(renewal(1), Type::ack) && is(renewal(2), Type::nak) && is(renewal(3), Type::ack)));
  pool.policy.lacks_parts = [] { return false; };
  CHECK(is(renewal(2), Type::ack));
}

TEST_CASE_METHOD(Server, "a flood that repeats its MACs cannot keep the spare addresses") {
  pool.policy.lacks_parts = [] { return true; };
  pool.policy.spare = 2;
  const auto ask = [&](size_t client) {
    const auto offer = send(from(client, Type::discover)).reply;
    return offer && is(send(from(client, Type::request, offer->message.yiaddr, host)), Type::ack);
  };
  const auto flood_for_a_second = [&] {
    for (size_t client = 100; client < 140; ++client) ask(client);
    pass(1s);
  };
  for (int second = 0; second < 3; ++second) flood_for_a_second();
  REQUIRE(bindings.size() == pool.capacity());
  for (int second = 0; second < 60 && !ask(1); ++second) flood_for_a_second();
  REQUIRE(bindings.contains(mac(1)));
  // Unlike the flood's, this client answers ARP.
  for (int second = 0; second < 60; ++second) {
    pool.notice(mac(1), bindings.at(mac(1)).address, circumstances.now);
    flood_for_a_second();
  }
  CHECK(bindings.at(mac(1)).has_lease());
}

TEST_CASE_METHOD(Server, "in a full pool a part is not offered the address that it declined") {
  for (size_t client = 1; client <= 12; ++client) lease(client);
  const Ipv4 last = send(from(13, Type::discover)).reply.value().message.yiaddr;
  for (const size_t part : {1U, 2U}) {
    bindings.at(mac(part)).kept = true;
    send(from(part, Type::decline, bindings.at(mac(part)).address, host));
  }
  CHECK(lease(1) == last);
  CHECK(send(from(2, Type::discover)).drop == Drop::pool_exhausted);
}

TEST_CASE_METHOD(Server, "a move to an address that has left the plan is forgotten") {
  const Ipv4 address = lease(1);
  bindings.at(mac(1)).next = ip("10.9.9.9");
  CHECK(is(holding(1, Type::request, address), Type::ack));
  CHECK(!bindings.at(mac(1)).next);
}

TEST_CASE_METHOD(Server, "a client that lost its offer to a flood keeps its second") {
  size_t stranger = 100;
  for (const Type answer : {Type::nak, Type::ack}) {
    const Ipv4 offered = send(from(1, Type::discover)).reply.value().message.yiaddr;
    for (int i = 0; i < 50; ++i) {
      pass(1ms);
      send(from(++stranger, Type::discover));
    }
    CHECK(is(send(from(1, Type::request, offered, host)), answer));
  }
}

TEST_CASE_METHOD(Server, "after a change of subnet a client moves to the same place") {
  lease(1);
  const Ipv4 old = lease(2);
  pool.policy.retiring = std::exchange(pool.policy.slices, {prefix("10.9.9.1/28")});
  const Outcome refusal = holding(2, Type::request, old);
  CHECK((is(refusal, Type::nak) && refusal.reply->source == host));
  CHECK(lease(2) == ip("10.9.9.3"));
}

TEST_CASE("no address is ever held twice") {
  struct Belief {
    Ipv4 address;
    Time until;
  };
  int acknowledged = 0;
  for (unsigned seed = 0; seed < 60; ++seed) {
    CAPTURE(seed);
    Dice dice(seed);
    Server server;
    // What each client would think from the replies alone.
    std::map<size_t, Belief> beliefs;
    for (int step = 0; step < 400; ++step) {
      const size_t client = 1 + dice.below(20);
      const Ipv4 address = beliefs.contains(client) && !dice.one_in(3)
                               ? beliefs[client].address
                               : server.host + dice.below(17);
      Outcome outcome;
      const uint32_t action = dice.below(9);
      if (action < 2) outcome = server.send(Server::from(client, Type::discover, address));
      if (action == 2 || action == 3)
        outcome = server.send(Server::from(client, Type::request, address));
      if (action == 4) outcome = server.holding(client, Type::request, address);
      if (action == 5) server.holding(client, Type::release, address);
      if (action == 6) server.send(Server::from(client, Type::decline, address));
      if (action == 5 || action == 6) beliefs.erase(client);
      if (action == 7) server.pass(1s * dice.below(60));
      if (action == 8 && server.bindings.contains(mac(client)) && beliefs.contains(client)) {
        server.bindings[mac(client)].kept = true;
      }
      const Time now = server.circumstances.now;
      if (is(outcome, Type::ack)) {
        ++acknowledged;
        beliefs[client] = {outcome.reply->message.yiaddr,
                           now + 1s * number(outcome, dhcp::Option::lease_time)};
      }
      std::set<Ipv4> in_use{server.host, ip("10.0.0.0"), ip("10.0.0.15")};
      REQUIRE(std::ranges::all_of(beliefs, [&](const auto& entry) {
        return entry.second.until <= now || in_use.insert(entry.second.address).second;
      }));
    }
  }
  CHECK(acknowledged > 1000);
}

TEST_CASE_METHOD(Server,
                 "a client gets the options of the settings that it asks for, and that fit") {
  const LeaseOptions given{{option_code::routers, {10, 0, 0, 9}},
                           {option_code::name_servers, {10, 0, 0, 8}},
                           {option_code::mask, {255, 255, 255, 0}},
                           {option_code::unasked, {225}},
                           {225, {1}},
                           {226, OptionValue(900, 1)},
                           {option_code::boot_file, {'p', 'x', 'e'}}};
  circumstances.options_for = [&](Ipv4) { return LeaseOptions(given); };
  Message discover = from(1, Type::discover);
  discover.add(dhcp::Option::parameter_list, wire::Bytes{3, 226});
  const Outcome offer = send(discover);
  const Message& reply = offer.reply.value().message;
  CHECK(number(offer, dhcp::Option{3}) == ip("10.0.0.9").value);
  CHECK(number(offer, dhcp::Option{option_code::broadcast}) == ip("10.0.0.255").value);
  CHECK(reply.find(dhcp::Option{225}) != nullptr);
  CHECK((reply.find(dhcp::Option{6}) == nullptr && reply.find(dhcp::Option{226}) == nullptr));
  CHECK(dhcp::encode(reply).value().at(108) == 'p');
  CHECK(number(holding(1, Type::inform, ip("10.0.0.2")), dhcp::Option{6}) == ip("10.0.0.8").value);
}
