// Reads the files of dnsmasq, as dnsmasq(8) describes them.

#include "common/base/containers.hpp"
#include "common/files/peek.hpp"
#include "common/text/text.hpp"
#include "ctl/host/import/dnsmasq_syntax.hpp"

namespace gcipu {
namespace dnsmasq {
namespace {

constexpr size_t max_line_bytes = 4096;
constexpr size_t max_networks = 1024;
constexpr std::string_view conf_file_key = "conf-file=";

/// One dhcp-range. Without a `range` it serves only the fixed addresses.
struct Network {
  SourceLine line;
  Prefix subnet;
  std::optional<Range> range;
  LeaseOptions options;
  Tags sets;
  /// dnsmasq gives each request the name of its link as a tag.
  Tags link;
};

/// The rest of conf-dir's value lists endings to leave out, or with a star the only ones to take.
bool is_read_from(const std::string& path, const Fields& folder) {
  const std::string name = path.substr(path.rfind('/') + 1);
  if (name.starts_with('.') || (name.starts_with('#') && name.ends_with('#')) ||
      name.ends_with('~'))
    return false;
  std::optional<bool> has_wanted_ending;
  for (size_t i = 1; i < folder.plain.size(); ++i) {
    const std::string& ending = folder.plain[i];
    if (name.ends_with(ending)) return false;
    if (ending.starts_with('*'))
      has_wanted_ending = has_wanted_ending == true || name.ends_with(ending.substr(1));
  }
  return has_wanted_ending != false;
}

class Reader {
 public:
  explicit Reader(Sources& sources) : sources_(sources), table_(found_) {
    found_.serves_dns = true;
  }

  Inventory read_text(const std::string& path, const std::string& text) && {
    files_read_.insert(path);
    read_lines(path, text, "", 0);
    return finish();
  }

  Inventory read_server(const std::vector<std::string>& arguments) && {
    lease_files_ = {"/var/lib/misc/dnsmasq.leases", "/var/lib/dnsmasq/dnsmasq.leases"};
    std::vector<std::string> lines = as_settings(arguments);
    // The main file is read after the arguments, and need not exist if none names it.
    const auto main_files = std::stable_partition(
        lines.begin(), lines.end(),
        [](const std::string& line) { return !line.starts_with(conf_file_key); });
    const bool names_file = main_files != lines.end();
    read_lines("/the command line of dnsmasq", join(lines, "\n"), "", 0);
    const std::string usual = dnsmasq_conf_path({});
    if (!names_file && files_read_.insert(usual).second)
      read_lines(usual, sources_.database(usual).value_or(""), "", 0);
    return finish();
  }

 private:
  /// `key` is that of every line, in a file such as a dhcp-hostsfile.
  void read_lines(const std::string& path, const std::string& text, const std::string& key,
                  size_t depth) {
    for_each_line(path, text, [&](const SourceLine& line, std::string_view content) {
      const size_t equals = content.find('=');
      require_room(line, content.size(), "bytes in a line", max_line_bytes);
      if (!key.empty()) return read_setting(line, key, Fields(content), depth);
      if (equals != std::string_view::npos) {
        return read_setting(line, std::string(trim(content.substr(0, equals))),
                            Fields(content.substr(equals + 1)), depth);
      }
      // A dhcp-hostsfile may be imported by itself.
      if (content.find(',') != std::string_view::npos)
        return read_setting(line, "dhcp-host", Fields(content), depth);
      read_setting(line, std::string(content), Fields(""), depth);
    });
  }

  void read_setting(const SourceLine& line, const std::string& key, const Fields& fields,
                    size_t depth) {
    constexpr std::array read_last{"dhcp-hostsfile", "dhcp-hostsdir", "dhcp-optsfile",
                                   "dhcp-optsdir",   "addn-hosts",    "hostsdir",
                                   "host-record"};
    if (key == "conf-file" || key == "conf-dir") return include(line, fields, "", depth + 1);
    if (key == "dhcp-range") return read_network(line, fields);
    if (key == "domain") return read_domain(line, fields);
    if (table_.read(line, key, fields)) return;
    if (key == "dhcp-host") {
      require_room(line, hosts_.size(), "hosts");
      hosts_.push_back(read_host(line, fields));
    } else if (contains(read_last, key)) {
      require_room(line, later_.size(), "files and records");
      later_.emplace_back(key, Located<Fields>{line, fields});
    } else if (key == "dhcp-leasefile") {
      lease_files_ = {path_beside(line, fields.at(0))};
    } else if (key == "read-ethers" || key == "no-hosts") {
      flags_.insert(key);
    } else {
      if (key == "leasefile-ro") flags_.insert(key);
      if (key == "port") port_ = fields.at(0);
      pass_over(line, key, fields);
    }
  }

  void pass_over(const SourceLine& line, const std::string& key, const Fields& fields) {
    constexpr std::array other_work{"dhcp-relay", "enable-tftp", "pxe-service",
                                    "enable-ra",  "conf-script", "shared-network"};
    const bool shuts_out_strangers = fields.needs == Tags{"!known"} || fields.at(0) == "#known";
    if (contains(other_work, key))
      return found_.pass_over(line, "the daemon has no " + key, Loss::forbids_takeover);
    if (key == "dhcp-ignore" && !shuts_out_strangers)
      return found_.pass_over(line, shuts_out, Loss::needs_consent);
    if (key == "bootp-dynamic")
      return found_.pass_over(line, "BOOTP clients would get no address", Loss::needs_consent);
    if (key == "dhcp-script" || key == "dhcp-luascript")
      return found_.pass_over(line, "its script would no longer run", Loss::needs_consent);
    found_.pass_over(line, "the daemon has no such setting");
  }

  std::vector<std::string> files_named_by(const SourceLine& line, const Fields& fields) const {
    if (fields.plain.empty()) return {};
    const std::string path = path_beside(line, fields.at(0));
    auto in_folder = sources_.files_in(path);
    if (!in_folder) return {path};
    std::ranges::sort(*in_folder);
    return filtered(*in_folder,
                    [&](const std::string& file) { return is_read_from(file, fields); });
  }

  /// dnsmasq passes over a file that it has read already.
  void include(const SourceLine& line, const Fields& fields, const std::string& key, size_t depth) {
    require_room(line, depth, "levels", max_inventory_depth + 1);
    require_room(line, includes_++, "files", max_inventory_files);
    for (const std::string& file : files_named_by(line, fields)) {
      if (files_read_.insert(file).second)
        read_lines(file, sources_.text_of(file, &line), key, depth);
    }
  }

  void read_network(const SourceLine& line, Fields fields) {
    if (fields.at(0).find(':') != std::string::npos && !fields.at(0).starts_with("interface:"))
      return found_.pass_over(line, "it is for IPv6", Loss::forbids_takeover);
    // An older form gives the tag without "set:".
    while (!fields.plain.empty() && !is_dotted(fields.at(0))) {
      if (fields.at(0).find("::") != std::string::npos)
        return found_.pass_over(line, "it is for IPv6", Loss::forbids_takeover);
      fields.sets.insert(fields.at(0));
      fields.plain.erase(fields.plain.begin());
    }
    if (fields.at(1) == "proxy")
      return found_.pass_over(line, "it is a proxy for PXE", Loss::forbids_takeover);
    require_room(line, networks_.size(), "ranges", max_networks);
    const Ipv4 first = read_address(line, fields.at(0));
    // Without a mask dnsmasq takes the link's own, which is at least this wide in a pod.
    Network network{.line = line, .subnet = Prefix{first, 24}.network(), .sets = fields.sets};
    for (const KernelLink& link : sources_.kernel.links) {
      for (const Prefix& own : link.addresses) {
        if (!own.contains(first)) continue;
        network.subnet = own.network();
        network.link = {link.name};
      }
    }
    if (is_dotted(fields.at(2))) network.subnet = read_subnet(line, fields.at(0), fields.at(2));
    if (is_dotted(fields.at(2)) || !network.link.empty())
      network.options[option_code::mask] = value_of({network.subnet.mask()});
    if (is_dotted(fields.at(3)))
      network.options[option_code::broadcast] = value_of({read_address(line, fields.at(3))});
    if (is_dotted(fields.at(1))) network.range = read_range(line, fields.at(0), fields.at(1));
    found_.subnets.push_back({line, network.subnet});
    networks_.push_back(std::move(network));
  }

  /// A domain may hold only for a network, a range or a link.
  void read_domain(const SourceLine& line, const Fields& fields) {
    if (fields.at(0) == "#")
      return found_.pass_over(line, "it takes its domain from resolv.conf", Loss::forbids_takeover);
    require_room(line, domains_.size(), "domains", max_networks);
    const auto add = [&](const Prefix& network) {
      domains_.emplace_back(Range{network.first(), network.last()}, fields.at(0));
    };
    if (fields.plain.size() < 2) {
      domains_.emplace(domains_.begin() + plain_domains_++, Range{{}, Ipv4::broadcast()},
                       fields.at(0));
    } else if (is_dotted(fields.at(2))) {
      domains_.emplace_back(read_range(line, fields.at(1), fields.at(2)), fields.at(0));
    } else if (const auto network = Prefix::parse(fields.at(1))) {
      add(*network);
    } else if (const KernelLink* link = sources_.kernel.find(fields.at(1))) {
      std::ranges::for_each(link->addresses, add);
    }
  }

  void find_names() {
    NameFinder finder(hosts_);
    const auto read = [&](const std::string& path) {
      if (files_read_.insert(path).second) finder.read(path, sources_.database(path).value_or(""));
    };
    // A file of hosts that is imported by itself says nothing of this host's names.
    if (!flags_.contains("no-hosts") && !networks_.empty()) read("/etc/hosts");
    for (const auto& [key, setting] : later_) {
      const Fields& fields = setting.value;
      if (key == "addn-hosts" || key == "hostsdir") {
        require_room(setting.line, includes_++, "files", max_inventory_files);
        std::ranges::for_each(files_named_by(setting.line, fields), read);
      }
      const std::string* address = find_where(fields.plain, is_dotted);
      if (key != "host-record" || address == nullptr) continue;
      for (const std::string* name = fields.plain.data(); name != address; ++name)
        finder.note(read_address(setting.line, *address), *name);
    }
  }

  /// By itself, dnsmasq names its own address as the router and as the DNS server.
  LeaseOptions options_at(const SourceLine& line, const Network* network, Ipv4 address, Tags tags,
                          const std::optional<Mac>& mac) {
    LeaseOptions options;
    if (network != nullptr) {
      options = network->options;
      options[option_code::routers] = value_of({Ipv4()});
      if (port_ == "53") options[option_code::name_servers] = value_of({Ipv4()});
      tags.insert(network->link.begin(), network->link.end());
    }
    for (const auto& [range, name] : domains_) {
      if (range.contains(address))
        options[option_code::domain_name].assign(name.begin(), name.end());
    }
    table_.apply(options, line, tags, network != nullptr ? network->sets : Tags(), mac);
    return options;
  }

  /// The range that holds an address, or else a static one on its network, or else any there.
  const Network* network_of(Ipv4 address) const {
    const Network* best = nullptr;
    const auto rank = [&](const Network& n) {
      return !n.range ? 1 : 2 * n.range->contains(address);
    };
    for (const Network& network : networks_) {
      if (network.subnet.contains(address) && (best == nullptr || rank(network) > rank(*best)))
        best = &network;
    }
    return best;
  }

  void add_host(const KnownHost& host) {
    const SourceLine& line = host.line;
    if (host.is_ignored) return found_.pass_over(line, shuts_out, Loss::needs_consent);
    const bool has_one_mac = host.macs.size() == 1 && !host.is_vague;
    if (!host.address && (host.macs.empty() || found_.ranges.empty()))
      return found_.pass_over(line, "it has no fixed address");
    if (host.address && !has_one_mac)
      return found_.pass_over(line, "it does not have exactly one MAC", Loss::forbids_takeover);
    const Ipv4 address = host.address ? *host.address : found_.ranges.front().range.first;
    const Network* network = network_of(address);
    Tags tags = host.sets;
    tags.insert("known");
    for (const Mac& mac : host.macs) {
      if (table_.is_doubtful(host.needs))
        return found_.pass_over(line, "it depends on what a client sends", Loss::forbids_takeover);
      const Tags given = table_.all_tags(line, network != nullptr ? network->link : Tags(), mac);
      if (!table_.matches(line, host.needs, given))
        return found_.pass_over(line, "its client lacks its tags");
      LeaseOptions options = options_at(line, network, address, tags, mac);
      if (!host.name.empty() && network != nullptr)
        options.try_emplace(option_code::host_name, host.name.begin(), host.name.end());
      if (!host.address) {
        const LeaseOptions& usual = found_.ranges.front().options;
        std::erase_if(options, [&](auto& o) { return value_or_empty(usual, o.first) == o.second; });
      }
      if (host.address || !options.empty()) {
        found_.add_lease({{host.name, mac, host.address.value_or(Ipv4()), options}, line});
      } else {
        found_.pass_over(line, "it has no fixed address");
      }
    }
  }

  /// Each line has an expiry, a MAC, an address and a name. An expiry of 0 is never.
  void read_leases() {
    std::map<Ipv4, FixedLease> lasting;
    for (const std::string& path : lease_files_) {
      for_each_line(path, sources_.database(path).value_or(""), [&](const SourceLine& line, auto) {
        if (!line.text.starts_with("0 ")) return;
        std::vector<std::string> words = words_in(line.text);
        words.resize(4);
        const auto mac = Mac::parse(words[1]);
        const auto address = Ipv4::parse(words[2]);
        require_room(line, lasting.size(), "endless leases");
        if (mac && mac->is_unicast() && address)
          lasting[*address] = {{address->str(), *mac, *address}, line};
      });
    }
    found_.add_lasting_leases(lasting);
  }

  Inventory finish() {
    for (const auto& [key, setting] : later_) {
      if (!key.starts_with("dhcp-")) continue;
      include(setting.line, setting.value, key.starts_with("dhcp-h") ? "dhcp-host" : "dhcp-option",
              1);
    }
    if (flags_.contains("read-ethers")) read_ethers(hosts_, sources_);
    found_.serves_dns = port_ != "0";
    if (found_.serves_dns) find_names();
    for (const KnownHost& host : hosts_) {
      if (host.is_vague || host.macs.empty()) table_.doubt(host.sets);
    }
    table_.settle(std::ranges::any_of(networks_, [](auto& one) { return one.range.has_value(); }));
    for (const Network& network : networks_) {
      if (!network.range) continue;
      found_.add_range({network.line, *network.range,
                        options_at(network.line, &network, network.range->first, {}, {})});
    }
    for (const KnownHost& host : hosts_) add_host(host);
    if (!flags_.contains("leasefile-ro")) read_leases();
    table_.list_unused();
    return std::move(found_);
  }

  Sources& sources_;
  Inventory found_;
  OptionTable table_;
  std::set<std::string> files_read_;
  size_t includes_ = 0;
  /// dnsmasq reads these only after all of its settings.
  std::vector<std::pair<std::string, Located<Fields>>> later_;
  std::set<std::string> flags_;
  std::string port_ = "53";
  std::vector<std::string> lease_files_;
  std::vector<Network> networks_;
  std::vector<KnownHost> hosts_;
  /// The last that holds an address is its domain, so those for every address come first.
  std::vector<std::pair<Range, std::string>> domains_;
  ptrdiff_t plain_domains_ = 0;
};

}  // namespace
}  // namespace dnsmasq

std::string dnsmasq_conf_path(const std::vector<std::string>& arguments) {
  for (const std::string& line : dnsmasq::as_settings(arguments)) {
    if (line.starts_with(dnsmasq::conf_file_key) && line != dnsmasq::conf_file_key)
      return line.substr(dnsmasq::conf_file_key.size());
  }
  return "/etc/dnsmasq.conf";
}

Inventory read_dnsmasq_conf(const std::string& path, const std::string& text, Sources& sources) {
  return dnsmasq::Reader(sources).read_text(path, text);
}

Inventory read_dnsmasq_server(const std::vector<std::string>& arguments, Sources& sources) {
  return dnsmasq::Reader(sources).read_server(arguments);
}

}  // namespace gcipu
