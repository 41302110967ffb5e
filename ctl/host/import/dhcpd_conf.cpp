// Reads the files of ISC dhcpd, as dhcpd.conf(5) and dhcpd.leases(5) describe them.

#include <memory>
#include <set>

#include "common/base/containers.hpp"
#include "common/text/text.hpp"
#include "ctl/host/import/dhcpd_syntax.hpp"

namespace gcipu {
namespace dhcpd {
namespace {

/// The parameters that one pair of braces sets for all that is inside it.
struct Scope {
  std::shared_ptr<const Scope> outer;
  LeaseOptions options;
  std::optional<bool> sends_host_names;
  std::optional<bool> denies_booting;

  bool is_or_holds(const Scope* inner) const {
    while (inner != nullptr && inner != this) inner = inner->outer.get();
    return inner != nullptr;
  }

  /// Takes on what `more` and its outer scopes say, but for those that `done` is in.
  void apply(const Scope* more, const Scope* done = nullptr) {
    if (more == nullptr || more->is_or_holds(done)) return;
    apply(more->outer.get(), done);
    overlay(options, more->options);
    if (more->sends_host_names) sends_host_names = more->sends_host_names;
    if (more->denies_booting) denies_booting = more->denies_booting;
  }

  LeaseOptions sent() && {
    std::erase_if(options, [](const auto& option) { return option.second.empty(); });
    return std::move(options);
  }
};

/// One declaration, and what the statements directly inside it have said.
struct Block {
  SourceLine line;
  std::string kind;
  std::string name;
  std::shared_ptr<Scope> scope;
  size_t depth = 0;
  /// What is inside holds only for some requests, and we cannot tell which.
  bool is_conditional = false;

  std::optional<Mac> mac;
  std::optional<Mac> mac_in_id;
  std::vector<Ipv4> addresses;
  bool has_unknown_name = false;
  /// The statements of one word, such as "deleted".
  std::set<std::string> flags;
};

std::string argument_after(const std::vector<std::string>& arguments, const char* flag) {
  const auto found = std::ranges::find(arguments, flag);
  return arguments.end() - found > 1 ? found[1] : "";
}

class Reader {
 public:
  explicit Reader(Sources& sources) : sources_(sources), options_(sources, found_) {}

  Inventory run(const std::string& path, const std::string& text,
                const ServerArguments& arguments) && {
    read_file(path, text, whole_);
    read_leases(arguments);
    for (const auto& [range, scope] : ranges_) {
      Scope all = scope_at(range.value.first);
      all.apply(scope.get(), subnet_scope(range.value.first));
      found_.add_range({range.line, range.value, std::move(all).sent()});
    }
    for (const auto& [order, host] : hosts_) add_host(host);
    for (const auto& [address, line] : bootp_leases_)
      found_.pass_over(line, "its client speaks only BOOTP", Loss::forbids_takeover);
    found_.add_lasting_leases(lasting_leases_);
    return std::move(found_);
  }

 private:
  /// The hosts that were added or deleted through OMAPI stand only there.
  void read_leases(const ServerArguments& arguments) {
    const auto given = arguments.value_or(std::vector<std::string>());
    std::vector<std::string> paths{argument_after(given, "-lf")};
    if (paths[0].empty()) paths[0] = lease_file_;
    if (paths[0].empty() && !arguments) return;
    if (paths[0].empty()) {
      paths = {"/var/lib/dhcp/dhcpd.leases", "/var/lib/dhcpd/dhcpd.leases",
               "/var/lib/dhcp/db/dhcpd.leases", "/var/db/dhcpd.leases"};
    }
    for (const std::string& name : paths) {
      const std::string path = argument_after(given, "-chroot") + name;
      if (const auto text = sources_.database(path)) {
        is_in_leases_ = true;
        return read_file(path, *text, whole_);
      }
    }
    found_.pass_over({paths[0]}, "this file of leases, which may hold more hosts, is missing",
                     Loss::forbids_takeover);
  }

  void read_file(const std::string& path, const std::string& text, Block& block) {
    StatementReader reader(path, text, is_in_leases_);
    open_files_.push_back(path);
    const Statement last = read_statements(reader, block);
    if (last.end == '}') last.line.fail("this } closes nothing", "remove it, or add its {");
    open_files_.pop_back();
  }

  /// Returns the statement that ends the block or the file.
  Statement read_statements(StatementReader& reader, Block& block) {
    while (true) {
      Statement statement = reader.next();
      if (statement.end == '}' || statement.end == 0) return statement;
      if (statement.end == '{') {
        read_block(reader, statement, block);
      } else if (!statement.words.empty()) {
        (this->*(block.kind == "lease" ? &Reader::read_in_lease : &Reader::read_statement))(
            statement, block);
      }
    }
  }

  void read_block(StatementReader& reader, const Statement& opening, const Block& outer) {
    require_room(opening.line, outer.depth, "levels", max_inventory_depth);
    const std::string kind = outer.kind == "lease" ? "lease" : lower_case(opening.word(0));
    constexpr std::array declarations{"host", "group", "subnet", "shared-network", "pool", "lease"};
    const bool declares = contains(declarations, kind);
    Block block{opening.line,    kind,
                opening.word(1), std::make_shared<Scope>(Scope{outer.scope}),
                outer.depth + 1, outer.is_conditional || outer.kind == "host" || !declares};
    if (read_statements(reader, block).end != '}') {
      if (!reader.may_be_torn()) block.line.fail("the { here is never closed", "add its }");
      return found_.pass_over(block.line, "it is only half written",
                              kind == "lease" ? Loss::none : Loss::forbids_takeover);
    }
    if (kind == "host") return declare_host(std::move(block));
    if (kind == "lease") return outer.kind == "lease" ? void() : declare_lease(block);
    if (kind == "subnet") {
      require_room(block.line, found_.subnets.size(), "subnets");
      const Prefix subnet = read_subnet(block.line, block.name, opening.word(3));
      found_.subnets.push_back({block.line, subnet});
      subnets_[subnet] = block.scope;
    } else if (kind == "group" && !block.name.empty() && !block.is_conditional) {
      require_room(block.line, groups_.size(), "groups");
      groups_[block.name] = block.scope;
    } else if (kind == "subnet6" || (kind == "failover" && !is_in_leases_)) {
      found_.pass_over(block.line, kind == "subnet6" ? "it is for IPv6" : "it has a failover peer",
                       Loss::forbids_takeover);
    } else if (!declares && !outer.is_conditional) {
      found_.pass_over(block.line, "the daemon has no such setting");
    }
  }

  /// The leases file is a log, in which the last word on a name holds.
  void declare_host(Block host) {
    const std::string name = lower_case(host.name);
    const bool is_deleted = host.flags.contains("deleted");
    const size_t* earlier = find_value(host_order_, name);
    if (earlier != nullptr && (is_in_leases_ || is_deleted || host.flags.contains("dynamic"))) {
      hosts_.erase(*earlier);
      host_order_.erase(name);
    }
    if (is_deleted) return;
    require_room(host.line, hosts_.size(), "hosts");
    host_order_[name] = ++hosts_declared_;
    hosts_.emplace(hosts_declared_, std::move(host));
  }

  void declare_lease(const Block& lease) {
    const Ipv4 address = read_address(lease.line, lease.name);
    const bool is_active = lease.flags.contains("active");
    lasting_leases_.erase(address);
    bootp_leases_.erase(address);
    require_room(lease.line, lasting_leases_.size() + bootp_leases_.size(), "endless leases");
    if (is_active && lease.flags.contains("bootp")) bootp_leases_[address] = lease.line;
    if (!lease.flags.contains("reserved") && !(is_active && lease.flags.contains("never"))) return;
    if (const auto mac = lease.mac ? lease.mac : lease.mac_in_id)
      lasting_leases_[address] = {{address.str(), *mac, address}, lease.line};
  }

  void read_in_lease(const Statement& statement, Block& lease) {
    if (statement.starts("hardware", "ethernet")) {
      // Any client can have its own bad MAC written here.
      OptionValue id = statement.bytes(2).value_or(OptionValue());
      id.insert(id.begin(), 1);
      lease.mac = mac_in_client_id(id);
    } else if (statement.starts("uid")) {
      lease.mac_in_id = mac_in_client_id(statement.bytes(1).value_or(OptionValue()));
    } else if (statement.starts("reserved")) {
      lease.flags.insert("reserved");
    } else if (statement.starts("bootp") || statement.starts("dynamic-bootp")) {
      lease.flags.insert("bootp");
    } else if (statement.starts("ends", "never")) {
      lease.flags.insert("never");
    } else if (statement.starts("binding", "state") && statement.has(2, "active")) {
      lease.flags.insert("active");
    }
  }

  /// Returns false if the statement is not one that only a host has.
  bool read_in_host(const Statement& statement, Block& host) {
    for (size_t i = 1; i < statement.words.size(); ++i) {
      if (statement.has(i, "fixed-address") ||
          (statement.has(i, "hardware") && statement.has(i + 1, "ethernet")))
        statement.line.fail("this statement does not end with a semicolon", "add one");
    }
    if (statement.starts("hardware", "ethernet")) {
      host.mac = read_server_mac(statement.line, statement.word(2));
    } else if (statement.starts("fixed-address")) {
      host.addresses = options_.addresses(statement, 1);
      host.has_unknown_name = host.addresses.empty();
    } else if (statement.starts("uid") || statement.starts("option", "dhcp-client-identifier")) {
      const auto id = statement.bytes(statement.words.size() - 1);
      host.mac_in_id = mac_in_client_id(id.value_or(OptionValue()));
    } else if (statement.starts("group") && groups_.contains(statement.word(1))) {
      host.scope->outer = groups_.at(statement.word(1));
    } else {
      return false;
    }
    return true;
  }

  void include(const Statement& statement, Block& block) {
    const SourceLine& line = statement.line;
    require_room(line, block.depth++, "levels", max_inventory_depth);
    const std::string path = path_beside(line, statement.word(1));
    if (contains(open_files_, path))
      line.fail(printable(path, 400) + " is included twice, in a loop", "remove this line");
    read_file(path, sources_.text_of(path, &line), block);
    --block.depth;
  }

  void read_served_range(const Statement& statement, const Block& block) {
    const bool takes_bootp = statement.starts("range", "dynamic-bootp");
    if (takes_bootp)
      found_.pass_over(statement.line, "BOOTP clients would get no address", Loss::needs_consent);
    require_room(statement.line, ranges_.size(), "ranges");
    const Range range = read_range(statement.line, statement.word(takes_bootp ? 2 : 1),
                                   statement.words.back().text);
    ranges_.emplace_back(Located<Range>{statement.line, range}, block.scope);
  }

  void read_statement(const Statement& statement, Block& block) {
    const SourceLine& line = statement.line;
    const std::string verb = lower_case(statement.word(0));
    const bool is_on = statement.has(1, "on") || statement.has(1, "true");
    if (block.kind == "host" && read_in_host(statement, block)) return;
    if (verb == "include") return include(statement, block);
    if (verb == "range") return read_served_range(statement, block);
    if (options_.read(statement, block.scope->options)) {
      if (block.is_conditional && !std::exchange(block.scope->options, {}).empty())
        found_.pass_over(line, "it depends on a class or a condition", Loss::forbids_takeover);
    } else if (verb.starts_with("case") || verb.starts_with("default:")) {
      // A switch's label has no semicolon, so the statement after it is in the same words.
      constexpr std::array setters{"option", "supersede", "filename", "next-server", "server-name"};
      if (find_where(statement.words, [&](auto& w) { return contains(setters, w.text); }) !=
          nullptr)
        found_.pass_over(line, "it depends on a class or a condition", Loss::forbids_takeover);
    } else if (verb == "dynamic" || verb == "deleted") {
      block.flags.insert(verb);
    } else if (verb == "lease-file-name") {
      lease_file_ = path_beside(line, statement.word(1));
    } else if (verb == "use-host-decl-names") {
      block.scope->sends_host_names = is_on;
    } else if (statement.has(1, "booting") && !block.is_conditional) {
      block.scope->denies_booting = verb != "allow";
    } else if (statement.has(1, "booting") && verb != "allow") {
      found_.pass_over(line, shuts_out, Loss::needs_consent);
    } else if (verb == "vendor-option-space" || verb == "site-option-space" ||
               (is_on &&
                (verb == "get-lease-hostnames" || verb == "use-lease-addr-for-default-route"))) {
      found_.pass_over(line, "it makes options that we cannot", Loss::forbids_takeover);
    } else if (!is_in_leases_ && !block.is_conditional) {
      found_.pass_over(line, "the daemon has no such setting");
    }
  }

  std::optional<Prefix> subnet_of(Ipv4 address) const {
    for (Prefix around{address, 32}; around.length >= 0; --around.length) {
      if (subnets_.contains(around.network())) return around.network();
    }
    return std::nullopt;
  }

  const Scope* subnet_scope(Ipv4 address) const {
    const auto subnet = subnet_of(address);
    return subnet ? subnets_.at(*subnet).get() : whole_.scope.get();
  }

  /// What any client gets at an address. A host gets that too, wherever it is declared.
  Scope scope_at(Ipv4 address) const {
    Scope all;
    if (const auto subnet = subnet_of(address))
      all.options[option_code::mask] = value_of({subnet->mask()});
    all.apply(subnet_scope(address));
    return all;
  }

  void add_host(const Block& host) {
    const auto refuse = [&](const char* reason) {
      found_.pass_over(host.line, reason, Loss::forbids_takeover);
    };
    if (host.is_conditional) return refuse("it depends on a class or a condition");
    if (host.has_unknown_name) return refuse("it gives a name that has no address");
    // dhcpd gives the first address that suits the client's network, and has none without a subnet.
    auto usable = filtered(host.addresses, [&](Ipv4 one) { return subnet_of(one).has_value(); });
    if (usable.empty()) usable = host.addresses;
    const Ipv4 address = usable.empty() ? Ipv4() : usable.front();
    if (std::ranges::any_of(usable, [&](Ipv4 one) {
          return one != address && (!subnet_of(one) || subnet_of(one) != subnet_of(address));
        }))
      return refuse("it has several addresses, on different networks");

    Scope all = usable.empty() ? Scope() : scope_at(address);
    all.apply(host.scope.get(), usable.empty() ? whole_.scope.get() : subnet_scope(address));
    if (all.denies_booting == true)
      return found_.pass_over(host.line, shuts_out, Loss::needs_consent);
    Scope lexical;
    lexical.apply(host.scope.get());
    if (lexical.sends_host_names.value_or(all.sends_host_names == true))
      all.options.try_emplace(option_code::host_name, host.name.begin(), host.name.end());
    if (usable.empty() && all.options.empty())
      return found_.pass_over(host.line, "it has no fixed address");
    const auto mac = host.mac ? host.mac : host.mac_in_id;
    if (!mac) return refuse("it has no MAC, by which alone we know a device");
    found_.add_lease({{excerpt(host.name), *mac, address, std::move(all).sent()}, host.line});
  }

  Sources& sources_;
  Inventory found_;
  OptionReader options_;
  Block whole_{.scope = std::make_shared<Scope>()};
  std::vector<std::string> open_files_;
  std::string lease_file_;
  bool is_in_leases_ = false;

  std::map<Prefix, std::shared_ptr<Scope>> subnets_;
  std::map<std::string, std::shared_ptr<Scope>> groups_;
  std::vector<std::pair<Located<Range>, std::shared_ptr<Scope>>> ranges_;
  /// The hosts in the order of their declarations, and the place there of each name.
  std::map<size_t, Block> hosts_;
  std::map<std::string, size_t> host_order_;
  size_t hosts_declared_ = 0;
  std::map<Ipv4, FixedLease> lasting_leases_;
  std::map<Ipv4, SourceLine> bootp_leases_;
};

}  // namespace
}  // namespace dhcpd

Inventory read_dhcpd_conf(const std::string& path, const std::string& text, Sources& sources,
                          const ServerArguments& arguments) {
  return dhcpd::Reader(sources).run(path, text, arguments);
}

}  // namespace gcipu
