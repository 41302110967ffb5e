#include "ctl/host/import/import.hpp"

#include "common/net/wire.hpp"
#include "common/text/document.hpp"
#include "common/text/json_codec.hpp"
#include "common/text/serial.hpp"
#include "common/text/text.hpp"
#include "ctl/host/import/kept_options.hpp"
#include "ctl/host/import/pod_networks.hpp"

namespace gcipu {
namespace {

void refuse_duplicates(const Inventory& inventory) {
  std::map<std::string, const SourceLine*> first_uses;
  const auto use = [&](const std::string& what, const SourceLine& line) {
    const auto [first, is_new] = first_uses.emplace(what, &line);
    if (is_new) return;
    line.fail(first->second == &line ? what + " is here twice"
                                     : fmt::format("{} is also on {}", what, first->second->str()),
              "correct or remove one of the two");
  };
  std::map<std::pair<Mac, Ipv4>, const LeaseOptions*> seen;
  for (const FixedLease& lease : inventory.leases) {
    // Two lines that say the same do no harm.
    const auto [first, is_new] = seen.emplace(std::pair{lease.mac, lease.address}, &lease.options);
    if (!is_new && *first->second == lease.options) continue;
    use("the MAC " + lease.mac.str(), lease.line);
    use("the address " + lease.address.str(), lease.line);
  }
  for (const auto& [line, pin] : inventory.labels) {
    use(fmt::format("unit {}", pin.unit), line);
    if (!pin.serial.empty()) use("the serial " + chassis_form(pin.serial), line);
    for (const Mac& mac : pin.macs()) use("the MAC " + mac.str(), line);
  }
}

Json pin_json(const Pin& pin) {
  Json item{{"unit", pin.unit}};
  if (!pin.serial.empty()) item["serial"] = pin.serial;
  if (pin.bmc_mac) item["bmc_mac"] = *pin.bmc_mac;
  if (pin.gateway_mac) item["gateway_mac"] = *pin.gateway_mac;
  if (pin.rnic_mac) item["rnic_mac"] = *pin.rnic_mac;
  if (!pin.link.empty()) item["link"] = pin.link;
  return item;
}

class Importer {
 public:
  Importer(const Inventory& inventory, const Json& earlier, const KernelView& kernel)
      : inventory_(inventory),
        kernel_(kernel),
        settings_(earlier.is_null() ? Json{{"fabric", "switched"}} : earlier),
        unused_(inventory.unused) {}

  Imported run() && {
    refuse_duplicates(inventory_);
    is_switched_ = says_switched(settings_);
    for (const Located<Pin>& label : inventory_.labels) add_label(label);
    const bool serves = !inventory_.leases.empty() || !inventory_.ranges.empty();
    if (!inventory_.leases.empty()) add_machines();
    // A server may have only the other hosts of a pod that the settings describe already.
    if (pins_.empty() && !(serves && is_switched_ && settings_.contains("count"))) {
      throw Error(ErrorKind::bad_settings, "the file gives no machine a place",
                  "give a file with fixed addresses, or a CSV with a row for each machine");
    }
    merge_pins();
    if (is_switched_) fit_to_host();
    parse_draft(settings_);
    std::ranges::stable_sort(unused_, {}, [](const UnusedLine& one) {
      return std::tie(one.line.file, one.line.number);
    });
    return {std::move(settings_), std::move(unused_)};
  }

 private:
  void add_label(Located<Pin> label) {
    if (label.value.is_empty()) unused_.push_back({label.line, "it gives no serial and no MAC"});
    if (!is_switched_ && std::exchange(label.value.rnic_mac, std::nullopt))
      unused_.push_back({{label.line.file, label.line.number, "rnic_mac"},
                         "in Direct Attach an RNIC is known by its cable"});
    pins_[label.value.unit] = label;
  }

  void add_machines() {
    if (!is_switched_) {
      throw Error("this host is set up for Direct Attach, which plans its own addresses",
                  "import a CSV of labels, or run `direct-attach-setup uninstall` first");
    }
    const bool has_patterns = member(settings_, "addresses").contains("bmc");
    auto patterns = has_patterns ? patterns_in(settings_) : guess_patterns(inventory_.leases);
    if (!patterns && settings_.contains("count")) patterns = patterns_in(settings_);
    if (!patterns) {
      inventory_.leases.front().line.fail(
          "neither this host nor any other has an address that ends in a slot's number, and a name "
          "with bmc, gw or rnic in it",
          R"(put "fabric": "switched" and your patterns, as "addresses", in the settings first)");
    }
    const auto places = place_leases(inventory_.leases, *patterns);
    for (size_t i = 0; i < places.size(); ++i) {
      const FixedLease& lease = inventory_.leases[i];
      if (!places[i]) {
        others_.push_back(lease);
        continue;
      }
      const auto [unit, role] = *places[i];
      Pin& pin = pins_.try_emplace(unit, Located<Pin>{lease.line, {unit}}).first->second.value;
      pin.mac_of(role) = lease.mac;
      const OptionValue mtu = value_or_empty(lease.options, option_code::mtu);
      if (role == api::Role::rnic && mtu.size() == 2) rdma_mtu_ = wire::u16(mtu, 0);
      if (role != api::Role::rnic && ntp_servers_.empty())
        ntp_servers_ = addresses_in(value_or_empty(lease.options, option_code::ntp_servers));
    }
    if (pins_.empty()) return;
    raise_count();
    if (*patterns == patterns_in(settings_)) return;
    for (const auto& [role, name] : enumerators<api::Role>)
      settings_["addresses"][name] = patterns->at(static_cast<size_t>(role));
  }

  void raise_count() {
    if (pins_.empty()) return;
    settings_["count"] = std::max(decode<int>(member(settings_, "count")), pins_.rbegin()->first);
  }

  /// The file outranks an earlier pin of the same unit, but takes nothing from another unit.
  void merge_pins() {
    if (is_switched_) raise_count();
    const Document earlier("the settings", to_text(settings_));
    std::map<int, Pin> merged;
    for (const auto& [unit, label] : pins_) merged[unit] = label.value;
    for (const Value& item : earlier.root().items("units")) {
      const Pin old = read_pin(item);
      Pin rest = old;
      for (const auto& [unit, label] : pins_) {
        if (unit != old.unit) rest.yield_to(label.value);
        if (rest == old || pins_.contains(old.unit)) continue;
        label.line.fail(
            fmt::format("the settings give a serial or a MAC of this line to unit {}", old.unit),
            "add that unit to the file, or take it out of \"units\" in the settings");
      }
      Pin& pin = merged.try_emplace(old.unit, old).first->second;
      Pin both = pin;
      both.fill_from(old);
      Pin other_way = old;
      other_way.fill_from(pin);
      if (rest == old && both == other_way) pin = both;
    }
    if (merged.empty()) return;
    settings_["units"] = Json::array();
    for (const auto& [unit, pin] : merged) {
      if (!pin.is_empty()) settings_["units"].push_back(pin_json(pin));
    }
  }

  void fit_to_host() {
    recognise_links(settings_, kernel_);
    keep_live_addresses(settings_, kernel_);
    find_networks();
    add_hosts();
    choose_newcomers();
    if (rdma_mtu_) settings_["rdma_mtu"] = *rdma_mtu_;
    add_ntp_servers();
    keep_options(settings_, parse_draft(settings_), inventory_);
  }

  void find_networks() {
    // An observer's settings are not held to their slices, which may yet be wrong for the patterns.
    Json lenient = settings_;
    lenient["role"] = "observer";
    const Settings so_far = parse_draft(lenient);
    management_ = so_far.management_slices();
    rdma_ = so_far.slices.at(so_far.rnic.front());
    own_ = transformed(management_, &Prefix::address);
    append(own_, transformed(rdma_, &Prefix::address));
    const Ipv4 first_rnic = so_far.scheme.addresses.at({1, api::Role::rnic});
    const auto is_pods = pod_network_test(settings_);
    for (const auto& [line, subnet] : inventory_.subnets) {
      if (!is_pods(subnet)) {
        unused_.push_back({line, "it is another network"});
      } else if (!settings_.contains("slices")) {
        (subnet.contains(first_rnic) ? rdma_ : management_).push_back(subnet);
      }
    }
  }

  static bool is_within(const std::vector<Prefix>& networks, Ipv4 address) {
    return std::ranges::any_of(networks, [&](const Prefix& n) { return n.contains_host(address); });
  }

  void add_hosts() {
    Json hosts = member(settings_, "hosts");
    if (!hosts.is_array()) hosts = hosts.is_null() ? Json::array() : Json::array({hosts});
    // A MAC and an address never look alike, so one index serves both.
    std::map<std::string, size_t> index;
    for (size_t i = 0; i < hosts.size(); ++i) {
      index[Mac::parse(string_member(hosts[i], "mac")).value_or(Mac()).str()] = i;
      index[Ipv4::parse(string_member(hosts[i], "address")).value_or(Ipv4()).str()] = i;
    }
    for (const FixedLease& lease : others_) {
      if (contains(own_, lease.address)) {
        unused_.push_back({lease.line, "it is this server's own address"});
      } else if (!is_within(management_, lease.address) && !is_within(rdma_, lease.address)) {
        unused_.push_back({lease.line, "it is on another network"});
      } else {
        const size_t* earlier = find_value(index, lease.mac.str());
        if (earlier == nullptr) earlier = find_value(index, lease.address.str());
        if (earlier == nullptr) require_room(lease.line, hosts.size(), "other hosts", max_hosts);
        Json& host = earlier != nullptr ? hosts[*earlier] : hosts.emplace_back();
        if (earlier == nullptr) index[lease.mac.str()] = hosts.size() - 1;
        host["name"] = is_serial_text(lease.name) ? lease.name : lease.address.str();
        host["mac"] = lease.mac;
        host["address"] = lease.address;
      }
    }
    if (!hosts.empty()) settings_["hosts"] = hosts;
  }

  /// The server's own range is kept, so that the devices in it keep their addresses.
  void choose_newcomers() {
    std::optional<Range> wanted;
    for (const auto& [line, range, options] : inventory_.ranges) {
      if (!is_within(management_, range.first) || !is_within(management_, range.last)) {
        const bool is_rdma = is_within(rdma_, range.first);
        unused_.push_back(
            {line, is_rdma ? "an RNIC has only its slot's address" : "it is on another network"});
      } else if (wanted) {
        unused_.push_back({line, "newcomers have one range"});
      } else {
        wanted = range;
      }
    }
    Json without_hosts = settings_;
    without_hosts.erase("hosts");
    without_hosts["role"] = "observer";
    const Range present = parse_draft(without_hosts).scheme.newcomers;
    const auto range = free_part_of(wanted.value_or(present), settings_);
    if (range && range != present) settings_["addresses"]["newcomers"] = *range;
  }

  /// Servers that need a router cannot be the whole pod's, and are kept as the machines' options.
  void add_ntp_servers() {
    std::ranges::replace(ntp_servers_, Ipv4(), own_.front());
    const auto is_near = [&](Ipv4 server) { return is_within(management_, server); };
    if (!ntp_servers_.empty() && ntp_servers_.size() <= max_ntp_servers &&
        std::ranges::all_of(ntp_servers_, is_near) && !settings_.contains("ntp_servers"))
      settings_["ntp_servers"] = ntp_servers_;
  }

  const Inventory& inventory_;
  const KernelView& kernel_;
  Json settings_;
  std::vector<UnusedLine> unused_;
  bool is_switched_ = false;
  std::map<int, Located<Pin>> pins_;
  /// The fixed leases that are no machine's.
  std::vector<FixedLease> others_;
  std::optional<int> rdma_mtu_;
  std::vector<Ipv4> ntp_servers_;
  std::vector<Prefix> management_;
  std::vector<Prefix> rdma_;
  std::vector<Ipv4> own_;
};

}  // namespace

Settings parse_draft(Json settings) {
  // Slices come with the links, and an observer's settings are not held to any.
  for (const char* link : {"mgmt", "rnic"}) {
    if (settings.contains(link) || !says_switched(settings)) continue;
    settings[link] = unknown_link(link);
    settings["role"] = "observer";
    settings.erase("ntp_servers");
  }
  return settings_from(settings);
}

Imported import_inventory(const Inventory& inventory, const Json& earlier,
                          const KernelView& kernel) {
  return Importer(inventory, earlier, kernel).run();
}

}  // namespace gcipu
