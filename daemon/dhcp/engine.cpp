#include "daemon/dhcp/engine.hpp"

#include <algorithm>

#include "common/base/containers.hpp"
#include "daemon/dhcp/datagram.hpp"

namespace gcipu::dhcp {
namespace {

Outcome dropped(Drop reason) { return {.drop = reason}; }

uint32_t seconds_of(std::chrono::seconds time) { return static_cast<uint32_t>(time.count()); }

class Exchange {
 public:
  Exchange(Pool& pool, const Arrival& arrival, const Circumstances& circumstances)
      : pool_(pool), arrival_(arrival), circumstances_(circumstances) {}

  Outcome run() {
    if (request_.is_reply()) return dropped(Drop::bad_message_type);
    // We serve no other network. A relay on this one is how load testers present themselves.
    if (!request_.giaddr.is_zero() && pool_.slice_of(request_.giaddr) == nullptr)
      return dropped(Drop::foreign_relay);
    if (server_id_ && !pool_.is_host_address(*server_id_) && request_.type != Type::discover) {
      // RFC 2131 section 3.1, step 4: choosing another server declines our offer.
      pool_.withdraw_offer(mac_);
      return dropped(Drop::chose_other_server);
    }
    if (request_.type == Type::decline) return decline();
    if (request_.type == Type::release) return release();
    if (is_stranger()) {
      // This may be someone else's network, so not even a NAK is sent.
      if (circumstances_.other_server_present) return dropped(Drop::other_server_present);
      if (circumstances_.inspecting) return {.deferred = true};
    }
    if (request_.type == Type::inform) return inform();
    if (pool_.is_occupied(mac_, now_)) return dropped(Drop::cable_in_use);
    return request_.type == Type::discover ? discover() : request();
  }

 private:
  Binding* own() const { return find_value(pool_.bindings(), mac_); }

  bool is_stranger() const {
    if (own() != nullptr && !own()->is_offer()) return false;
    return circumstances_.inspecting || !pool_.policy.pinned.contains(mac_);
  }

  // RFC 2131 section 4.3.1.
  Outcome discover() {
    if (own() != nullptr && circumstances_.inspecting && pool_.must_move(*own()))
      return {.deferred = true};
    if (pool_.awaits_place(mac_)) return {.deferred = true};
    const auto address = pool_.offer(mac_, requested_, now_);
    if (!address) return dropped(Drop::pool_exhausted);
    return {.reply = lease(Type::offer, *address)};
  }

  // RFC 2131 section 4.3.2. SELECTING and INIT-REBOOT name the address in an option; RENEWING and
  // REBINDING put it in ciaddr. Some clients fill both, and the option is then what they ask for.
  Outcome request() {
    const Ipv4 address = requested_.value_or(request_.ciaddr);
    if (address.is_zero()) return dropped(Drop::bad_request);
    if (!pool_.may_bind(mac_, address, /*in_use=*/address == request_.ciaddr, now_) ||
        pool_.turns_away(mac_, now_)) {
      if (circumstances_.other_server_present && pool_.yields_to_other_servers())
        return dropped(Drop::other_server_present);
      return {.reply = refuse(address)};
    }
    const bool changed = pool_.bind(mac_, address, now_);
    return {.reply = lease(Type::ack, address), .changed = changed};
  }

  // RFC 2131 section 4.3.3.
  Outcome decline() {
    if (!requested_) return dropped(Drop::bad_request);
    if (!holds(*requested_)) return dropped(Drop::not_its_address);
    return {.changed = pool_.decline(mac_, now_)};
  }

  // RFC 2131 section 4.3.4. The binding stays, because a BMC releases at every reboot.
  Outcome release() {
    if (!holds(request_.ciaddr)) return dropped(Drop::not_its_address);
    own()->state = LeaseState::released;
    return {};
  }

  // RFC 2131 section 4.3.5.
  Outcome inform() {
    const Prefix* slice = pool_.slice_of(request_.ciaddr);
    if (slice == nullptr) return dropped(Drop::bad_request);
    return {.reply = with_parameters(start(Type::ack, slice->address), *slice, request_.ciaddr)};
  }

  bool holds(Ipv4 address) const {
    return own() != nullptr && !own()->is_offer() && own()->address == address;
  }

  Reply lease(Type type, Ipv4 address) const {
    const Prefix& slice = *pool_.slice_of(address);
    const LeaseTimes& times = pool_.times_for(mac_, address);
    Message reply = start(type, slice.address);
    reply.yiaddr = address;
    reply.add32(Option::lease_time, seconds_of(times.lease));
    reply.add32(Option::renewal_time, seconds_of(times.renew));
    reply.add32(Option::rebinding_time, seconds_of(times.rebind));
    return with_parameters(std::move(reply), slice, address);
  }

  Reply refuse(Ipv4 address) const {
    // Clients ignore a NAK from any server but the one that they know.
    Ipv4 server = pool_.policy.slices.front().address;
    if (holds(address) && pool_.is_host_address(own()->server)) server = own()->server;
    if (pool_.is_host_address(arrival_.sent_to)) server = arrival_.sent_to;
    Message reply = start(Type::nak, server_id_.value_or(server));
    const std::string_view why =
        pool_.slice_of(address) == nullptr ? "wrong network" : "address not available";
    reply.add(Option::error_text, {reinterpret_cast<const uint8_t*>(why.data()), why.size()});
    // RFC 2131 section 4.3.2: the flag makes a relay broadcast the NAK.
    reply.broadcast = reply.broadcast || !request_.giaddr.is_zero();
    return finish(std::move(reply), server_id_.value_or(server));
  }

  // RFC 2131 table 3.
  Message start(Type type, Ipv4 server) const {
    Message reply{.type = type,
                  .xid = request_.xid,
                  .broadcast = request_.broadcast,
                  .ciaddr = type == Type::ack ? request_.ciaddr : Ipv4{},
                  .giaddr = request_.giaddr,
                  .chaddr = mac_};
    reply.add32(Option::server_id, server.value);
    return reply;
  }

  /// A client gets only the options of the settings that it asks for, as from other servers.
  LeaseOptions take_wanted(LeaseOptions options, Message& reply) const {
    const auto take = [&](int code) {
      auto node = options.extract(code);
      return node ? std::move(node.mapped()) : OptionValue();
    };
    for (const Ipv4 server : addresses_in(take(option_code::next_server))) reply.siaddr = server;
    reply.file = take(option_code::boot_file);
    reply.sname = take(option_code::server_name);
    OptionValue wanted = take(option_code::unasked);
    const wire::Bytes* asked = request_.find(Option::parameter_list);
    if (asked == nullptr) return options;
    append(wanted, *asked);
    append(wanted, std::array<uint8_t, 2>{option_code::mask, option_code::broadcast});
    std::erase_if(options, [&](const auto& option) { return !contains(wanted, option.first); });
    return options;
  }

  Reply with_parameters(Message start, const Prefix& slice, Ipv4 address) const {
    LeaseOptions more = take_wanted(circumstances_.options_for(address), start);
    while (true) {
      Message message = start;
      add_parameters(message, slice, address, more);
      Reply reply = finish(std::move(message), slice.address);
      if (more.empty() || encode(reply.message, reply.max_bytes)) return reply;
      // The address matters more than an option that the client has no room for.
      more.erase(std::ranges::max_element(more, {}, [](auto& one) { return one.second.size(); }));
    }
  }

  // Only the settings add a router or a name. A BMC that is sent a new name replaces its
  // certificate.
  void add_parameters(Message& reply, const Prefix& slice, Ipv4 address, LeaseOptions all) const {
    const auto first = static_cast<ptrdiff_t>(reply.options.size());
    all.try_emplace(option_code::mask, value_of({slice.mask()}));
    const uint32_t mask = wire::u32(all.at(option_code::mask), 0);
    all.try_emplace(option_code::broadcast, value_of({Ipv4{address.value | ~mask}}));
    if (pool_.policy.mtu && !all.contains(option_code::mtu))
      put_number(all[option_code::mtu], *pool_.policy.mtu, 2);
    if (!pool_.policy.ntp_servers.empty())
      all.try_emplace(option_code::ntp_servers, value_of(pool_.policy.ntp_servers));
    for (const auto& [code, value] : all) reply.add(static_cast<Option>(code), value);
    // RFC 2132 section 9.8: options go in the order that the client asked for.
    if (const wire::Bytes* asked = request_.find(Option::parameter_list)) {
      std::ranges::stable_sort(
          reply.options.begin() + first, reply.options.end(), {}, [&](const auto& option) {
            return std::ranges::find(*asked, static_cast<uint8_t>(option.first));
          });
    }
  }

  Reply finish(Message reply, Ipv4 source) const {
    // RFC 6842, and RFC 3046 section 2.2, which wants the relay's option last.
    for (const Option echoed : {Option::client_id, Option::relay_information}) {
      if (const wire::Bytes* value = request_.find(echoed)) reply.add(echoed, *value);
    }
    auto to = destinations(reply);
    return {std::move(reply), source, std::move(to), reply_limit(request_)};
  }

  // RFC 2131 section 4.1.
  std::vector<Destination> destinations(const Message& reply) const {
    const Destination everyone{Mac::broadcast(), {Ipv4::broadcast(), client_port}};
    const Destination current{arrival_.sender, {request_.ciaddr, client_port}};
    const bool has_address = !request_.ciaddr.is_zero();
    if (!request_.giaddr.is_zero()) return {{arrival_.sender, {request_.giaddr, server_port}}};
    if (reply.type == Type::nak) {
      // The RFC asks only for the broadcast, but a renewing client may listen on its own address
      // alone, and would then keep it until T2.
      return has_address ? std::vector{everyone, current} : std::vector{everyone};
    }
    if (has_address) return {current};
    if (request_.broadcast) return {everyone};
    return {{mac_, {reply.yiaddr, client_port}}};
  }

  Pool& pool_;
  const Arrival& arrival_;
  const Circumstances& circumstances_;
  const Message& request_ = arrival_.message;
  Mac mac_ = request_.chaddr;
  Time now_ = circumstances_.now;
  std::optional<Ipv4> requested_ = request_.address_option(Option::requested_address);
  std::optional<Ipv4> server_id_ = request_.address_option(Option::server_id);
};

}  // namespace

Outcome respond(Pool& pool, const Arrival& arrival, const Circumstances& circumstances) {
  return Exchange(pool, arrival, circumstances).run();
}

}  // namespace gcipu::dhcp
