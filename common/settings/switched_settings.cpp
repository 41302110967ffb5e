// The keys of the settings that only a switched pod has.

#include <set>

#include "common/base/containers.hpp"
#include "common/settings/settings.hpp"
#include "common/text/document.hpp"
#include "common/text/text.hpp"

namespace gcipu {
namespace {

OptionRule read_option_rule(const Value& item) {
  const Value given = item.at("for");
  const std::string target = lower_case(given.text());
  OptionRule rule{target, Range::parse(target), std::nullopt, read_lease_options(item, "for")};
  if (const auto address = Ipv4::parse(target)) rule.range = Range{*address, *address};
  if (rule.range) {
    rule.target = rule.range->str();
  } else if (Mac::parse(target)) {
    rule.mac = given.mac();
    rule.target = rule.mac->str();
  } else if (target != "newcomers" && !parse_enum<api::Role>(target)) {
    given.fail("expected bmc, gateway, rnic, newcomers, a range of addresses, or a MAC");
  }
  return rule;
}

class SchemeReader {
 public:
  SchemeReader(const Value& root, Settings& settings) : root_(root), settings_(settings) {}

  void run() {
    if (given_) given_->allow_keys({"bmc", "gateway", "rnic", "newcomers"});
    const auto bmc = find("bmc");
    const FactoryScheme& factory =
        factory_scheme(settings_.count > slots_per_rack ||
                       (bmc && lower_case(bmc->text()).find("{rack}") != std::string::npos));
    const auto parse = [](const char* slice) { return Prefix::parse(slice).value(); };
    settings_.slices.try_emplace(settings_.mgmt, transformed(factory.management_slices, parse));
    settings_.slices.try_emplace(settings_.rnic.front(), std::vector{parse(factory.rdma_slice)});
    settings_.subnet = settings_.management_slices().front().network();
    read_newcomers(factory.newcomers);
    for (const auto& [role, name] : enumerators<api::Role>)
      read_pattern(role, factory.patterns.at(static_cast<size_t>(role)));
    read_hosts();
  }

 private:
  std::optional<Value> find(const char* key) const {
    return given_ ? given_->find(key) : std::nullopt;
  }

  /// A default can clash too, and the key that was typed is then the one to name.
  Value culprit(const char* key) const {
    return find(key).value_or(root_.find("slices").value_or(given_.value_or(root_)));
  }

  const Prefix* slice_with(Ipv4 address, const std::string& link) const {
    return find_where(settings_.slices.at(link),
                      [&](const Prefix& slice) { return slice.contains_host(address); });
  }

  /// An observer has the addresses that its site gave it, so its slices say nothing.
  void require_slice(const Value& value, Ipv4 address, const std::string& link) const {
    if (settings_.is_observer() || slice_with(address, link) != nullptr) return;
    value.fail(
        fmt::format("{} is outside the slices of {}, which are {}", address, link,
                    fmt::join(settings_.slices.at(link), ", ")),
        "make \"slices\" and \"addresses\" agree: the host needs an address in each network");
  }

  void require_unclaimed(const Value& value, Ipv4 address, const std::string& who) const {
    const auto clash = [&](const std::string& other) {
      value.fail(fmt::format("{} would have {}, which is {}", who, address, other),
                 "give each an address of its own");
    };
    if (const Place* place = find_value(scheme_.places, address)) clash("also for " + place->str());
    if (scheme_.newcomers.contains(address)) clash("in the range for newcomers");
    for (const auto& [link, slices] : settings_.slices) {
      if (!settings_.is_observer() && find_by(slices, &Prefix::address, address) != nullptr)
        clash("this host's own on " + link);
    }
  }

  void read_newcomers(const char* usual) {
    const Value value = culprit("newcomers");
    const auto range = Range::parse(find("newcomers") ? value.text() : usual);
    if (!range) value.fail("expected a range of addresses", "write it like 10.1.0.10-10.1.0.250");
    if (range->size() > max_newcomer_addresses)
      value.fail(fmt::format("the limit is {} addresses", max_newcomer_addresses));
    for (const Ipv4 end : {range->first, range->last}) require_slice(value, end, settings_.mgmt);
    scheme_.newcomers = *range;
  }

  void read_pattern(api::Role role, const char* usual) {
    const Value value = culprit(name_of(role));
    const std::string pattern = find(name_of(role)) ? value.text() : usual;
    const std::string& rdma_link = settings_.rnic.front();
    bool reaches_an_rnic = false;
    for (int unit = 1; unit <= settings_.count; ++unit) {
      const Place place{unit, role};
      const auto address = fill_pattern(pattern, unit);
      if (!address) {
        value.fail(fmt::format("\"{}\" gives {} no address", printable(pattern), place.str()),
                   "write it like 10.1.{rack}.{slot}");
      }
      if (unit > slots_per_rack && address == fill_pattern(pattern, unit - slots_per_rack))
        value.fail("this pattern is the same for every rack", "put {rack} in it");
      require_unclaimed(value, *address, place.str());
      // A server may be cabled to the RNICs of only some racks.
      reaches_an_rnic = reaches_an_rnic || slice_with(*address, rdma_link) != nullptr;
      if (role != api::Role::rnic) require_slice(value, *address, settings_.mgmt);
      scheme_.addresses[place] = *address;
      scheme_.places[*address] = place;
    }
    if (role == api::Role::rnic && !reaches_an_rnic)
      require_slice(value, scheme_.addresses.at({1, role}), rdma_link);
  }

  void read_hosts() {
    std::map<Mac, std::string> owners;
    for (const Pin& pin : settings_.units) {
      for (const Mac& mac : pin.macs()) owners[mac] = fmt::format("unit {}", pin.unit);
    }
    for (const Value& item : root_.items("hosts")) {
      item.allow_keys({"name", "mac", "address", "options"});
      FixedHost host{item.at("name").text(), item.at("mac").mac(), item.at("address").address()};
      if (const auto options = item.find("options")) host.options = read_lease_options(*options);
      if (!is_serial_text(host.name)) item.at("name").fail("give 1 to 64 printable characters");
      if (!owners.emplace(host.mac, host.name).second)
        item.at("mac").fail(fmt::format("this is also {}'s", owners.at(host.mac)));
      if (const FixedHost* other = find_by(settings_.hosts, &FixedHost::address, host.address))
        item.at("address").fail(fmt::format("this is also {}'s", other->name));
      require_unclaimed(item.at("address"), host.address, host.name);
      if (slice_with(host.address, settings_.rnic.front()) == nullptr)
        require_slice(item.at("address"), host.address, settings_.mgmt);
      settings_.hosts.push_back(host);
      if (settings_.hosts.size() > max_hosts)
        item.fail(fmt::format("the limit is {} hosts", max_hosts));
    }
  }

  const Value& root_;
  Settings& settings_;
  std::optional<Value> given_ = root_.find("addresses");
  AddressScheme& scheme_ = settings_.scheme;
};

}  // namespace

void read_address_scheme(const Value& root, Settings& settings) {
  SchemeReader(root, settings).run();
  settings.dhcp_options = transformed(root.items("dhcp_options"), read_option_rule);
}

LeaseOptions Settings::options_for(const Mac& mac, Ipv4 address) const {
  const Place* place = find_value(scheme.places, address);
  std::string_view kind = scheme.newcomers.contains(address) ? "newcomers" : "";
  if (place != nullptr) kind = name_of(place->role);
  LeaseOptions options;
  const auto add_rules = [&](auto applies) {
    for (const OptionRule& rule : dhcp_options) {
      if (applies(rule)) overlay(options, rule.options);
    }
  };
  add_rules([&](const OptionRule& rule) { return rule.target == kind; });
  add_rules([&](const OptionRule& rule) { return rule.range && rule.range->contains(address); });
  add_rules([&](const OptionRule& rule) { return rule.mac == mac; });
  const FixedHost* host = find_by(hosts, &FixedHost::address, address);
  if (host != nullptr && host->mac == mac) overlay(options, host->options);
  return options;
}

}  // namespace gcipu
