#include "daemon/model/links/dhcp_server.hpp"

#include "daemon/dhcp/datagram.hpp"

namespace gcipu {
namespace {

using dhcp::Drop;
using dhcp::Type;

constexpr size_t max_deferred = 1024;
constexpr auto look_again_after = std::chrono::seconds(10);
constexpr auto other_server_gone_after = std::chrono::seconds(35);

}  // namespace

void DhcpServer::begin_inspection() {
  inspecting_ = true;
  // The cable may now lead somewhere else.
  other_server_.reset();
  if (!link_.is_observed) look_for_other_servers();
}

void DhcpServer::end_inspection() {
  inspecting_ = false;
  answer_deferred();
}

void DhcpServer::answer_deferred() {
  for (const auto& [mac, waiting] : std::exchange(deferred_, {}))
    answer(waiting.first, waiting.second);
}

void DhcpServer::tick() {
  const auto has_gone = [&](const auto& entry) { return !pool_.bindings().contains(entry.first); };
  std::erase_if(held_, has_gone);
  if (acknowledged_.size() > pool_.bindings().size()) std::erase_if(acknowledged_, has_gone);
  // RFC 2131 section 4.1: a client that still wants an answer asks again within 64 s.
  std::erase_if(deferred_, [&](const auto& entry) {
    return now() - entry.second.second > std::chrono::seconds(70);
  });
  if (!other_server_) return;
  if (now() - other_server_->heard > other_server_gone_after) {
    other_server_.reset();
    outbox_.changed();
  } else if (now() - looked_ >= look_again_after) {
    look_for_other_servers();
  }
}

/// Sends a DISCOVER of our own. No REQUEST follows it, so it takes no lease.
void DhcpServer::look_for_other_servers() {
  looked_ = now();
  const auto payload = dhcp::encode({.type = Type::discover,
                                     .xid = static_cast<uint32_t>(common_.random()),
                                     .broadcast = true,
                                     .chaddr = link_.nic.mac});
  outbox_.emit(effect::SendFrame{
      link_.name, Protocol::dhcp, Mac::broadcast(),
      dhcp::encode_datagram(
          {{{}, dhcp::client_port}, {Ipv4::broadcast(), dhcp::server_port}, *payload})});
}

void DhcpServer::receive(const input::FrameReceived& frame) {
  const auto datagram = dhcp::decode_datagram(frame.payload, frame.checksum_known_good);
  if (const auto* drop = std::get_if<Drop>(&datagram)) return count(*drop);
  const auto& [source, destination, payload] = std::get<dhcp::Datagram>(datagram);
  auto decoded = dhcp::decode(payload);
  if (const auto* drop = std::get_if<Drop>(&decoded)) return count(*drop);

  auto& message = std::get<dhcp::Message>(decoded);
  // A loop in the cabling brings our own frames back.
  if (frame.sender == link_.nic.mac) return;
  if (destination.port == dhcp::client_port) {
    if (!message.is_reply()) return;
    if (!other_server_) outbox_.changed();
    other_server_ = {source.address, frame.sender, now()};
    return;
  }
  ++common_.counters.received[message.type];
  answer({std::move(message), frame.sender, destination.address}, now());
}

void DhcpServer::answer(const dhcp::Arrival& arrival, Time came) {
  const Mac& mac = arrival.message.chaddr;
  const auto options_for = [&](Ipv4 address) { return settings_.options_for(mac, address); };
  auto outcome =
      dhcp::respond(pool_, arrival, {now(), inspecting_, other_server_.has_value(), options_for});
  if (outcome.deferred) {
    if (deferred_.size() >= max_deferred) return count(Drop::sweep_queue_full);
    deferred_.insert_or_assign(mac, std::pair{arrival, came});
    return;
  }
  if (outcome.drop) count(*outcome.drop);
  // The client may only be remembering a server that has gone, so this is no proof.
  if (outcome.drop == Drop::chose_other_server && now() - looked_ >= look_again_after)
    look_for_other_servers();
  report(arrival.message, outcome);

  const uint64_t revision = outcome.changed ? outbox_.save(LeaseKey{link_.name, mac}) : 0;
  if (outcome.changed) outbox_.changed();
  if (!outcome.reply) return;
  dhcp::Binding* binding = find_value(pool_.bindings(), mac);
  if (outcome.reply->message.type != Type::ack || binding == nullptr) return send(*outcome.reply);
  auto& [request, time] = acknowledged_[mac];
  request = arrival.message;
  time = came;
  // RFC 2131 section 3.1, step 4: the binding is on disk before the ACK is sent. The binding itself
  // remembers that, because this server ends when its link is deleted.
  if (outcome.changed) binding->revision = revision;
  if (outbox_.is_saved(binding->revision)) return send(*outcome.reply);
  if (!held_.insert_or_assign(mac, std::move(*outcome.reply)).second) count(Drop::not_saved);
}

void DhcpServer::report(const dhcp::Message& request, const dhcp::Outcome& outcome) {
  const Mac& mac = request.chaddr;
  const Ipv4 asked =
      request.address_option(dhcp::Option::requested_address).value_or(request.ciaddr);
  const auto emit = [&](Level level, const char* name, const std::string& what) {
    outbox_.log({level, name, fmt::format("{} on {} {}", mac, link_.nic.name, what), link_.nic.name,
                 mac, asked.is_zero() ? std::nullopt : std::optional(asked)});
  };
  if (outcome.drop == Drop::pool_exhausted) {
    emit(Level::warning, "pool-exhausted",
         pool_.policy.fixed.contains(mac) ? "gets no address yet: another device has its own"
                                          : "gets no address: the slice is full");
  } else if (outcome.drop) {
    return;
  } else if (request.type == Type::decline) {
    emit(Level::warning, "lease-declined", fmt::format("found {} in use by another device", asked));
  } else if (request.type == Type::release) {
    emit(Level::info, "lease-released", fmt::format("released {}, which stays its own", asked));
  } else if (outcome.reply && outcome.reply->message.type == Type::nak) {
    emit(Level::info, "lease-refused", fmt::format("was told to give up {}", asked));
  } else if (outcome.changed) {
    emit(Level::info, "lease", fmt::format("takes {}", asked));
  }
}

std::optional<api::DhcpRequest> DhcpServer::last_request_of(const Mac& mac, Time time) const {
  const auto* last = find_value(acknowledged_, mac);
  if (last == nullptr) return std::nullopt;
  const auto& [request, came] = *last;
  return api::DhcpRequest{
      name_of(request.type), !request.ciaddr.is_zero(), (time - came) / std::chrono::seconds(1),
      transformed(request.options, [](const auto& option) {
        return api::DhcpOption{static_cast<int>(option.first), to_hex(option.second)};
      })};
}

void DhcpServer::send_saved_replies() {
  std::erase_if(held_, [&](const auto& entry) {
    const auto& [mac, reply] = entry;
    const dhcp::Binding* binding = find_value(pool_.bindings(), mac);
    if (binding == nullptr) return true;
    if (!outbox_.is_saved(binding->revision)) return false;
    if (binding->address == reply.message.yiaddr) send(reply);
    return true;
  });
}

void DhcpServer::send(const dhcp::Reply& reply) {
  const auto payload = dhcp::encode(reply.message, reply.max_bytes);
  if (!payload) return count(Drop::reply_too_long);
  const Type type = reply.message.type;
  for (const dhcp::Destination& to : reply.destinations) {
    // A reply is counted once, however many frames carry it.
    const bool is_first = &to == &reply.destinations.front();
    outbox_.emit(effect::SendFrame{
        link_.name, Protocol::dhcp, to.mac,
        dhcp::encode_datagram({{reply.source, dhcp::server_port}, to.endpoint, *payload}),
        is_first ? std::optional(type) : std::nullopt});
  }
  ++common_.counters.sent[type];
  if (type == Type::ack) arp_.expect_arrival(reply.message.chaddr);
}

}  // namespace gcipu
