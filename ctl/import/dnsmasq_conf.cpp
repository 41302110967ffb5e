// Reads the files of dnsmasq, as dnsmasq(8) describes them.

#include <set>

#include "common/containers.hpp"
#include "common/text.hpp"
#include "ctl/import/inventory.hpp"

namespace gcipu {
namespace {

/// An option's value, cut at its commas, with the tags set apart.
struct Fields {
  std::vector<std::string> plain;
  /// The tags that the option gives to its clients, and those that a client must have.
  std::set<std::string> sets;
  std::set<std::string> needs;

  explicit Fields(std::string value) {
    std::erase(value, '"');
    for (const std::string& part : split(value, ',')) {
      const std::string field(trim(part));
      if (field.starts_with("set:") || field.starts_with("net:")) {
        sets.insert(field.substr(4));
      } else if (field.starts_with("tag:")) {
        needs.insert(field.substr(4));
      } else if (!field.empty()) {
        plain.push_back(field);
      }
    }
  }

  std::string at(size_t index) const { return index < plain.size() ? plain[index] : ""; }
};

bool is_dotted(const std::string& field) {
  return field.find('.') != std::string::npos &&
         field.find_first_not_of("0123456789.") == std::string::npos;
}

bool is_lease_time(const std::string& field) {
  return field == "infinite" || parse_integer(field.substr(0, field.find_last_not_of("smhdw") + 1));
}

/// The rest of conf-dir's value lists endings to leave out, or with a star the only ones to take.
bool is_read_from(const std::string& path, const Fields& folder) {
  const std::string name = path.substr(path.rfind('/') + 1);
  if (name.starts_with('.') || name.starts_with('#') || name.ends_with('~')) return false;
  std::optional<bool> has_wanted_ending;
  for (size_t i = 1; i < folder.plain.size(); ++i) {
    const std::string& ending = folder.plain[i];
    if (name.ends_with(ending)) return false;
    if (ending.starts_with('*'))
      has_wanted_ending = has_wanted_ending == true || name.ends_with(ending.substr(1));
  }
  return has_wanted_ending != false;
}

class DnsmasqReader {
 public:
  explicit DnsmasqReader(Sources& sources) : sources_(sources) {}

  Inventory run(const std::string& path, const std::string& text) && {
    found_.serves_dns = true;
    read_lines(path, text, 0);
    for (size_t i = 0; i < found_.leases.size(); ++i) give_mtu(found_.leases[i], lease_tags_[i]);
    return std::move(found_);
  }

 private:
  void read_lines(const std::string& path, const std::string& text, int depth) {
    SourceLine line{path};
    for (const std::string& whole : split(text, '\n')) {
      ++line.number;
      // A # starts a comment only at the start of a word.
      line.text = trim(whole.substr(0, std::min(whole.find(" #"), whole.find("\t#"))));
      if (line.text.empty() || line.text.starts_with('#')) continue;
      const size_t equals = line.text.find('=');
      // A line of a dhcp-hostsfile is a dhcp-host without its key.
      if (equals == std::string::npos && line.text.find(',') != std::string::npos) {
        read_host(line, Fields(line.text));
      } else {
        read_option(line, std::string(trim(line.text.substr(0, equals))),
                    Fields(equals == std::string::npos ? "" : line.text.substr(equals + 1)), depth);
      }
    }
  }

  void read_option(const SourceLine& line, const std::string& key, const Fields& fields,
                   int depth) {
    if (contains(std::array{"conf-file", "conf-dir", "dhcp-hostsfile", "dhcp-hostsdir"}, key))
      return include(line, fields, depth + 1);
    if (key == "dhcp-host") return read_host(line, fields);
    if (key == "dhcp-range") return read_served_range(line, fields);
    if (key == "dhcp-option" || key == "dhcp-option-force") return read_dhcp_option(line, fields);
    if (key == "port") found_.serves_dns = fields.at(0) != "0";
    const bool gives_address = key == "read-ethers" || key == "dhcp-relay";
    found_.unused.push_back({line, "the daemon has no such setting", gives_address});
  }

  void include(const SourceLine& line, const Fields& fields, int depth) {
    constexpr int most_levels = 32;
    if (depth > most_levels) line.fail(fmt::format("the limit is {} levels", most_levels));
    if (fields.plain.empty()) return;
    const std::string path = path_beside(line, fields.at(0));
    const auto in_folder = sources_.files_in(path);
    for (const std::string& file : in_folder.value_or(std::vector{path})) {
      if (!in_folder || is_read_from(file, fields))
        read_lines(file, sources_.text_of(file, &line), depth);
    }
  }

  void read_host(const SourceLine& line, const Fields& fields) {
    std::vector<Mac> macs;
    std::optional<Ipv4> address;
    std::string name;
    for (const std::string& field : fields.plain) {
      const bool is_other =
          field.starts_with("id:") || field.find_first_of("[*") != std::string::npos;
      if (field == "ignore") return found_.unused.push_back({line, "it shuts a device out"});
      if (is_other || is_lease_time(field)) continue;
      if (is_dotted(field)) {
        address = read_address(line, field);
      } else if (field.find(':') != std::string::npos ||
                 (field.size() == 17 && Mac::parse(field))) {
        macs.push_back(read_server_mac(line, field));
      } else {
        name = field;
      }
    }
    if (macs.size() == 1 && address) {
      found_.leases.push_back({{name, macs[0], *address}, line});
      return lease_tags_.push_back(fields.sets);
    }
    const char* reason = address ? "it does not have exactly one MAC" : "it has no fixed address";
    found_.unused.push_back({line, reason, address.has_value()});
  }

  void read_served_range(const SourceLine& line, Fields fields) {
    if (fields.at(0).find(':') != std::string::npos)
      return found_.unused.push_back({line, "it is for IPv6", true});
    // An older form gives the tag without "set:".
    if (!fields.plain.empty() && !is_dotted(fields.at(0))) {
      fields.sets.insert(fields.at(0));
      fields.plain.erase(fields.plain.begin());
    }
    if (is_dotted(fields.at(1)))
      found_.ranges.push_back(read_range(line, fields.at(0), fields.at(1)));
    // Without a mask dnsmasq takes the link's own, which is at least this wide in a pod.
    const std::string mask = is_dotted(fields.at(2)) ? fields.at(2) : "255.255.255.0";
    found_.subnets.push_back(read_subnet(line, fields.at(0), mask));
    for (const std::string& tag : fields.sets)
      tagged_.emplace_back(found_.subnets.back().value, tag);
  }

  void read_dhcp_option(const SourceLine& line, Fields fields) {
    if (fields.at(0) == "26" || fields.at(0) == "option:mtu") {
      found_.mtus.push_back(read_mtu(line, fields.at(1)));
      fields.needs.merge(fields.sets);
      return mtu_tags_.push_back(fields.needs);
    }
    if (fields.at(0) != "42" && fields.at(0) != "option:ntp-server")
      return found_.unused.push_back({line, "the daemon has no such setting"});
    for (size_t i = 1; i < fields.plain.size(); ++i)
      found_.ntp_servers.push_back({line, read_address(line, fields.plain[i])});
  }

  /// An option with tags outranks one without.
  void give_mtu(FixedLease& lease, std::set<std::string> tags) const {
    for (const auto& [subnet, tag] : tagged_) {
      if (subnet.contains(lease.address)) tags.insert(tag);
    }
    for (size_t i = 0; i < mtu_tags_.size(); ++i) {
      if (mtu_tags_[i].empty() ? !lease.mtu : std::ranges::includes(tags, mtu_tags_[i]))
        lease.mtu = found_.mtus[i];
    }
  }

  Sources& sources_;
  Inventory found_;
  /// These two run parallel to the leases and the MTUs that were found.
  std::vector<std::set<std::string>> lease_tags_;
  std::vector<std::set<std::string>> mtu_tags_;
  std::vector<std::pair<Prefix, std::string>> tagged_;
};

}  // namespace

Inventory read_dnsmasq_conf(const std::string& path, const std::string& text, Sources& sources) {
  return DnsmasqReader(sources).run(path, text);
}

}  // namespace gcipu
