// How the parts of a switched pod come to the addresses of their slots.

#include "daemon/model/machines/slots.hpp"

namespace gcipu {
namespace {

class Mover {
 public:
  Mover(State& state, const Settings& settings, const LinkPlan& link, Time now, bool has_consent)
      : settings_(settings),
        link_(link),
        now_(now),
        has_consent_(has_consent),
        vacated_(state.story.vacated),
        bindings_(state.bindings[link.name]),
        fixed_(fixed_addresses(state, settings, link.role)) {
    for (const auto& [mac, binding] : bindings_) {
      if (!binding.is_offer()) holders_[binding.address] = mac;
      in_use_.insert({binding.address, binding.next.value_or(binding.address)});
    }
  }

  void run(std::vector<std::string>& pending) {
    for (const auto& [mac, address] : fixed_) {
      // While a change of slices waits for consent, the new addresses cannot be served.
      if (std::ranges::none_of(link_.addresses, [&a = address](auto& s) { return s.contains(a); }))
        continue;
      const Mac* holder = find_value(holders_, address);
      const bool is_blocked = holder != nullptr && *holder != mac;
      if (is_blocked && !fixed_.contains(*holder)) clear_away(*holder, pending);
      dhcp::Binding* binding = find_value(bindings_, mac);
      if (binding != nullptr && !binding->is_offer())
        move(mac, *binding, address, is_blocked, pending);
    }
  }

 private:
  bool may_move(const Mac& mac) const { return has_consent_ || vacated_.contains(mac); }
  bool is_newcomer(Ipv4 address) const { return settings_.scheme.newcomers.contains(address); }

  std::string owner_of(Ipv4 address) const {
    if (const Place* place = find_value(settings_.scheme.places, address)) return place->str();
    return find_by(settings_.hosts, &FixedHost::address, address)->name;
  }

  void move(const Mac& mac, dhcp::Binding& binding, Ipv4 to, bool is_blocked,
            std::vector<std::string>& pending) {
    binding.kept = true;
    // Its place may have changed again since it was told to move.
    if (binding.next && binding.next != to && !is_newcomer(*binding.next)) binding.next.reset();
    if (binding.address == to || binding.next) return;
    if (is_newcomer(binding.address)) {
      if (!is_blocked || !is_still_used(to)) binding.next = to;
    } else if (!may_move(mac)) {
      pending.push_back(fmt::format("{} moves from {} to {}", owner_of(to), binding.address, to));
    } else {
      // Two machines that swap slots cannot both move at once, so they go by way of the newcomers.
      binding.next = is_blocked ? spare_address().value_or(to) : to;
    }
  }

  bool is_still_used(Ipv4 address) const {
    const Mac& holder = holders_.at(address);
    return fixed_.contains(holder) || bindings_.at(holder).answers(now_);
  }

  /// A device that has no place holds the address of one that has.
  void clear_away(const Mac& mac, std::vector<std::string>& pending) {
    dhcp::Binding& binding = bindings_.at(mac);
    if (binding.next || !binding.kept || !binding.answers(now_)) return;
    if (!may_move(mac)) {
      return pending.push_back(fmt::format("{} gives up {}, which is for {}", mac, binding.address,
                                           owner_of(binding.address)));
    }
    binding.next = spare_address();
    if (!binding.next) binding.kept = false;
  }

  std::optional<Ipv4> spare_address() {
    if (link_.role == LinkRole::rdma) return std::nullopt;
    const Range& range = settings_.scheme.newcomers;
    for (Ipv4 address = range.first; address <= range.last; address = address + 1) {
      if (find_by(link_.addresses, &Prefix::address, address) == nullptr &&
          in_use_.insert(address).second)
        return address;
    }
    return std::nullopt;
  }

  const Settings& settings_;
  const LinkPlan& link_;
  Time now_;
  bool has_consent_;
  const std::set<Mac>& vacated_;
  dhcp::Bindings& bindings_;
  std::map<Mac, Ipv4> fixed_;
  std::map<Ipv4, Mac> holders_;
  std::set<Ipv4> in_use_;
};

}  // namespace

std::map<Mac, Ipv4> fixed_addresses(const State& state, const Settings& settings, LinkRole link) {
  std::map<Mac, Ipv4> fixed;
  for (const Unit& unit : state.units) {
    for (const auto& [role, name] : enumerators<Role>) {
      const Ipv4* address = find_value(settings.scheme.addresses, Place{unit.number, role});
      if (unit.part(role) && address != nullptr && (role == Role::rnic) == (link == LinkRole::rdma))
        fixed[unit.part(role)->mac] = *address;
    }
  }
  for (const FixedHost& host : settings.hosts) {
    if (settings.link_of(host) == link) fixed[host.mac] = host.address;
  }
  return fixed;
}

std::vector<std::string> move_to_fixed_addresses(State& state, const Settings& settings, Time now,
                                                 bool has_consent) {
  std::vector<std::string> pending;
  for (const LinkPlan& link : state.links.plan.links)
    Mover(state, settings, link, now, has_consent).run(pending);
  // A part is like any other again once it has left the slot's address, or has a right to it.
  std::erase_if(state.story.vacated, [&](const Mac& mac) {
    return std::ranges::none_of(state.links.plan.links, [&](const LinkPlan& link) {
      const dhcp::Binding* binding = find_value(state.bindings[link.name], mac);
      return binding != nullptr && settings.scheme.places.contains(binding->address) &&
             value_or_empty(fixed_addresses(state, settings, link.role), mac) != binding->address;
    });
  });
  return pending;
}

}  // namespace gcipu
