#include <set>

#include "daemon/dhcp/cable_pool.hpp"
#include "daemon/dhcp/engine.hpp"
#include "daemon/dhcp/shared_pool.hpp"
#include "tests/fuzz/target.hpp"

namespace gcipu::fuzz {
namespace {

using namespace dhcp;

class Play {
 public:
  explicit Play(std::string_view input) : choices_(input) {
    pool_.policy = {.slices = {{host, 29}},
                    .lacks_parts = [lacks = toss()] { return lacks; },
                    .spare = below(3)};
  }

  void run() {
    while (!choices_.empty()) {
      const Bindings before = bindings_;
      const bool must_save = step();
      check(before, must_save);
    }
  }

 private:
  static constexpr Ipv4 host{0x0a000001};

  uint8_t below(uint8_t limit) {
    if (choices_.empty()) return 0;
    const auto choice = static_cast<uint8_t>(choices_.front());
    choices_.remove_prefix(1);
    return choice % limit;
  }
  bool toss() { return below(2) == 1; }
  Mac some_mac() { return {{2, 0, 0, 0, 0, static_cast<uint8_t>(1 + below(9))}}; }
  Ipv4 some_address() { return {host.value - 1 + below(10)}; }

  /// Returns whether the server would save the bindings now.
  bool step() {
    switch (below(8)) {
      case 0:
        now_ += std::chrono::seconds(1) * (1 << below(21));
        return pool_.expire(now_);
      case 1:
        return pool_.notice(some_mac(), some_address(), now_) == Pool::Sighting::adopted;
      case 2:
        if (const auto part = bindings_.find(some_mac());
            part != bindings_.end() && part->second.has_lease())
          part->second.kept = true;
        return true;
      default:
        return exchange();
    }
  }

  bool exchange() {
    Message message{.type = static_cast<Type>(1 + below(8)), .chaddr = some_mac()};
    if (toss()) message.ciaddr = some_address();
    for (const Option option : {Option::requested_address, Option::server_id}) {
      if (toss()) message.add32(option, some_address().value);
    }
    const Outcome outcome =
        respond(pool_, {message, message.chaddr}, {now_, below(8) == 1, below(8) == 1});
    if (!outcome.reply) return outcome.changed;
    const Message& reply = outcome.reply->message;
    require(encode(reply, outcome.reply->max_bytes).has_value());
    if (reply.type == Type::ack && message.type == Type::request)
      require(bindings_.at(message.chaddr).address == reply.yiaddr);
    return outcome.changed;
  }

  void check(const Bindings& before, bool must_save) const {
    std::set<Ipv4> taken{host};
    for (const auto& [mac, binding] : bindings_) {
      require(pool_.slice_of(binding.address) != nullptr && taken.insert(binding.address).second);
      require(!binding.next || taken.insert(*binding.next).second);
      // What would be stored has not changed unless it is saved.
      const auto old = before.find(mac);
      const bool was_stored = old != before.end() && old->second.state != LeaseState::offered &&
                              old->second.address == binding.address;
      require(binding.state == LeaseState::offered || was_stored || must_save);
    }
    for (const auto& [mac, binding] : before) {
      if (!binding.kept || is_cable_) continue;
      const auto kept = bindings_.find(mac);
      require(kept != bindings_.end());
      require(kept->second.address == binding.address || kept->second.address == binding.next);
    }
  }

  std::string_view choices_;
  Bindings bindings_;
  bool is_cable_ = toss();
  CablePool cable_pool_{bindings_};
  SharedPool shared_pool_{bindings_};
  Pool& pool_ = is_cable_ ? static_cast<Pool&>(cable_pool_) : shared_pool_;
  Time now_;
};

}  // namespace

void dhcp_engine(std::string_view input) { Play(input).run(); }

}  // namespace gcipu::fuzz
