#include "ctl/host/import/kept_options.hpp"

#include <set>

#include "common/base/containers.hpp"
#include "common/text/json.hpp"

namespace gcipu {
namespace {

/// One client of the old server, or with no MAC all those of a range, as we would serve it.
struct OldClient {
  const SourceLine* line;
  Mac mac;
  Ipv4 address;
  /// Those that we would not send by ourselves.
  LeaseOptions options;
};

LeaseOptions beyond_our_own(LeaseOptions options, const Settings& settings, Ipv4 address) {
  const auto slice = slice_around(settings, address);
  if (!slice) return {};
  for (auto& [code, value] : options) {
    const OptionKind* kind = option_numbered(code);
    if (kind == nullptr || !kind->format.starts_with('I') || value.size() % 4 != 0) continue;
    std::vector<Ipv4> addresses = addresses_in(value);
    std::ranges::replace(addresses, Ipv4(), slice->address);
    value = value_of(addresses);
  }
  const auto drop_if_equal = [&](int code, const OptionValue& ours) {
    if (value_or_empty(options, code) == ours) options.erase(code);
  };
  drop_if_equal(option_code::mask, value_of({slice->mask()}));
  if (!options.contains(option_code::mask))
    drop_if_equal(option_code::broadcast, value_of({slice->last()}));
  if (contains(settings.management_slices(), *slice)) {
    drop_if_equal(option_code::ntp_servers, value_of(settings.ntp_servers));
  } else if (settings.rdma_mtu) {
    OptionValue mtu;
    put_number(mtu, *settings.rdma_mtu, 2);
    drop_if_equal(option_code::mtu, mtu);
  }
  return options;
}

/// The range whose clients become our newcomers. Options such as a router suit only one network.
const ServedRange* range_of_newcomers(const Settings& settings, const Inventory& inventory) {
  const Ipv4 ours = settings.scheme.newcomers.first;
  const auto& ranges = inventory.ranges;
  if (const auto* same = find_where(ranges, [&](auto& r) { return r.range.contains(ours); }))
    return same;
  return find_where(ranges, [&](const ServedRange& one) {
    return slice_around(settings, one.range.first) == slice_around(settings, ours);
  });
}

std::vector<OldClient> old_clients(const Settings& settings, const Inventory& inventory) {
  std::vector<OldClient> clients;
  const auto add = [&](const SourceLine& line, const Mac& mac, Ipv4 at, const LeaseOptions& all) {
    clients.push_back({&line, mac, at, beyond_our_own(all, settings, at)});
  };
  for (const FixedLease& lease : inventory.leases) {
    if (keeps_lease(settings, lease)) add(lease.line, lease.mac, lease.address, lease.options);
  }
  const ServedRange* range = range_of_newcomers(settings, inventory);
  if (range == nullptr) return clients;
  const Ipv4 any = settings.scheme.newcomers.first;
  add(range->line, {}, any, range->options);
  // A server prefers a host's declaration that has an address.
  std::set<Mac> fixed;
  for (const FixedLease& lease : inventory.leases) fixed.insert(lease.mac);
  std::map<Mac, const FixedLease*> roamers;
  for (const FixedLease& roamer : inventory.roamers) roamers[roamer.mac] = &roamer;
  for (const auto& [mac, roamer] : roamers) {
    if (!fixed.contains(mac)) add(roamer->line, mac, any, roamer->options);
  }
  return clients;
}

/// The setting "dhcp_options", in its order.
class Rules {
 public:
  explicit Rules(const Settings& settings) {
    for (const OptionRule& rule : settings.dhcp_options) add(rule.target, rule.options);
  }

  void add(const std::string& target, const LeaseOptions& options) {
    if (options.empty()) return;
    if (!options_.contains(target)) targets_.push_back(target);
    overlay(options_[target], options);
  }

  void forget(const std::string& target, const LeaseOptions& options) {
    LeaseOptions* known = find_value(options_, target);
    if (known != nullptr) std::erase_if(*known, [&](auto& o) { return options.contains(o.first); });
  }

  /// Moves what the clients have in common to a rule, which then holds for a replacement too.
  LeaseOptions share(const std::string& target, const std::vector<OldClient*>& clients) {
    LeaseOptions common = clients.front()->options;
    common.erase(option_code::host_name);
    for (const OldClient* client : clients) {
      std::erase_if(common,
                    [&](auto& o) { return value_or_empty(client->options, o.first) != o.second; });
    }
    for (OldClient* client : clients) {
      std::erase_if(client->options, [&](auto& o) { return common.contains(o.first); });
      forget(client->mac.str(), common);
    }
    add(target, common);
    return common;
  }

  Json json() const {
    Json list = Json::array();
    for (const std::string& target : targets_) {
      if (options_.at(target).empty()) continue;
      list.push_back({{"for", target}});
      list.back().update(options_json(options_.at(target)));
    }
    return list;
  }

 private:
  std::vector<std::string> targets_;
  std::map<std::string, LeaseOptions> options_;
};

/// A rule for all parts of a kind, or for those of a rack, is made only if the file has them all.
void share_among(api::Role role, const Settings& settings, std::vector<OldClient>& clients,
                 Rules& rules) {
  std::map<int, std::vector<OldClient*>> racks;
  std::vector<OldClient*> all;
  for (OldClient& client : clients) {
    const Place* place = find_value(settings.scheme.places, client.address);
    if (place == nullptr || place->role != role) continue;
    racks[rack_of(place->unit)].push_back(&client);
    all.push_back(&client);
  }
  std::map<int, size_t> pinned;
  size_t pinned_in_all = 0;
  for (Pin pin : settings.units) {
    if (!pin.mac_of(role)) continue;
    ++pinned[rack_of(pin.unit)];
    ++pinned_in_all;
  }
  const LeaseOptions common = !all.empty() && all.size() == pinned_in_all
                                  ? rules.share(name_of(role), all)
                                  : LeaseOptions();
  for (const auto& [rack, parts] : racks) {
    const int first = unit_at(rack, 1);
    const int last = std::min(unit_at(rack, slots_per_rack), settings.count);
    const auto& addresses = settings.scheme.addresses;
    const Range range{addresses.at({first, role}), addresses.at({last, role})};
    if (range.first + static_cast<uint32_t>(last - first) != range.last) continue;
    rules.forget(range.str(), common);
    if (parts.size() == pinned[rack]) rules.share(range.str(), parts);
  }
}

}  // namespace

std::optional<Prefix> slice_around(const Settings& settings, Ipv4 address) {
  for (const auto& [link, slices] : settings.slices) {
    for (const Prefix& slice : slices) {
      if (slice.contains(address)) return slice;
    }
  }
  return std::nullopt;
}

bool keeps_lease(const Settings& settings, const FixedLease& lease) {
  if (const Place* place = find_value(settings.scheme.places, lease.address)) {
    const Pin* pin = find_by(settings.units, &Pin::unit, place->unit);
    return pin != nullptr && Pin(*pin).mac_of(place->role) == lease.mac;
  }
  const FixedHost* host = find_by(settings.hosts, &FixedHost::mac, lease.mac);
  return host != nullptr && host->address == lease.address;
}

void keep_options(Json& settings, const Settings& checked, const Inventory& inventory) {
  if (!find_lost_option(checked, inventory)) return;
  std::vector<OldClient> clients = old_clients(checked, inventory);
  Rules rules(checked);
  for (const auto& [role, name] : enumerators<api::Role>)
    share_among(role, checked, clients, rules);
  for (const OldClient& client : clients) {
    const FixedHost* host = find_by(checked.hosts, &FixedHost::address, client.address);
    if (host == nullptr) {
      rules.add(client.mac == Mac() ? "newcomers" : client.mac.str(), client.options);
    } else if (!client.options.empty()) {
      LeaseOptions options = host->options;
      overlay(options, client.options);
      Json& hosts = settings["hosts"];
      Json& entry =
          hosts.is_array() ? hosts.at(static_cast<size_t>(host - checked.hosts.data())) : hosts;
      entry = {{"name", host->name},
               {"mac", host->mac},
               {"address", host->address},
               {"options", options_json(options)}};
    }
  }
  if (const Json list = rules.json(); !list.empty()) settings["dhcp_options"] = list;
}

std::optional<Located<std::string>> find_lost_option(const Settings& settings,
                                                     const Inventory& inventory) {
  for (const OldClient& client : old_clients(settings, inventory)) {
    const LeaseOptions ours = settings.options_for(client.mac, client.address);
    for (const auto& [code, value] : client.options) {
      if (value_or_empty(ours, code) != value) return {{*client.line, option_name(code)}};
    }
  }
  return std::nullopt;
}

const SourceLine* find_user_of_own_dns(const Settings& settings, const Inventory& inventory) {
  for (const OldClient& client : old_clients(settings, inventory)) {
    for (const Ipv4 server :
         addresses_in(value_or_empty(client.options, option_code::name_servers))) {
      const auto slice = slice_around(settings, server);
      if (slice && slice->address == server) return client.line;
    }
  }
  return nullptr;
}

}  // namespace gcipu
