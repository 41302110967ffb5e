#pragma once

#include <set>

#include "ctl/host/import/inventory.hpp"

// The values of dnsmasq's settings, its hosts, its DHCP options, and the tags that choose them.
namespace gcipu::dnsmasq {

using Tags = std::set<std::string>;

/// A setting's value, cut at its commas, with the tags set apart.
struct Fields {
  std::vector<std::string> plain;
  /// The tags that the line gives to its clients, and those that a client must have or, with a !,
  /// must lack.
  Tags sets;
  Tags needs;
  bool has_quotes = false;

  explicit Fields(std::string_view value);
  std::string at(size_t index) const { return index < plain.size() ? plain[index] : ""; }
};

bool is_dotted(const std::string& field);

/// The arguments as lines of a file, which is another way to give each of them.
std::vector<std::string> as_settings(std::vector<std::string> arguments);

/// Works out which options a client gets.
class OptionTable {
 public:
  explicit OptionTable(Inventory& found) : found_(found) {}

  /// Returns false if the key is about no option and no tag.
  bool read(const SourceLine& line, const std::string& key, Fields fields);
  /// These tags depend on what a client sends, which no file says.
  void doubt(const Tags& tags) { doubtful_.insert(tags.begin(), tags.end()); }
  /// Call this once all is read. A client that takes any address may have any MAC.
  void settle(bool has_ranges);
  bool is_doubtful(const Tags& needs) const;
  /// Adds the tags that follow from a client's MAC and its other tags.
  Tags all_tags(const SourceLine& line, Tags tags, const std::optional<Mac>& mac);
  bool matches(const SourceLine& line, const Tags& needs, const Tags& tags);
  /// A client's own tags outrank those of its range, which outrank none.
  void apply(LeaseOptions& options, const SourceLine& line, const Tags& own, const Tags& of_range,
             const std::optional<Mac>& mac);
  void list_unused();

 private:
  struct Rule {
    SourceLine line;
    Tags needs;
    /// An empty value withholds an option that dnsmasq would send by itself.
    LeaseOptions options;
    bool is_forced = false;
    bool is_used = false;
  };

  void read_option(const SourceLine& line, Fields fields, bool is_forced);
  void read_boot(const SourceLine& line, const Fields& fields);

  Inventory& found_;
  std::vector<Rule> rules_;
  std::vector<Fields> tag_rules_;
  std::vector<Fields> mac_rules_;
  Tags doubtful_{"bootp"};
  size_t comparisons_ = 0;
};

/// A client that dnsmasq knows, from dhcp-host or /etc/ethers.
struct KnownHost {
  SourceLine line;
  std::vector<Mac> macs;
  /// It is also matched by a wildcard or an identifier, which stands for no one MAC.
  bool is_vague = false;
  bool is_ignored = false;
  std::optional<Ipv4> address;
  std::string name;
  Tags sets;
  Tags needs;
};

KnownHost read_host(const SourceLine& line, const Fields& fields);
/// An entry of /etc/ethers completes the host that has its name, address or MAC, if one has.
void read_ethers(std::vector<KnownHost>& hosts, Sources& sources);

/// Finds the hosts' names and addresses in files such as /etc/hosts. The first entry wins.
class NameFinder {
 public:
  explicit NameFinder(std::vector<KnownHost>& hosts);
  void note(Ipv4 address, const std::string& name);
  void read(const std::string& path, std::string_view text);

 private:
  std::multimap<std::string, KnownHost*> lacking_address_;
  std::multimap<Ipv4, KnownHost*> lacking_name_;
};

}  // namespace gcipu::dnsmasq
