#pragma once

#include "ctl/host/import/dnsmasq_syntax.hpp"

// The clients that dnsmasq knows, from dhcp-host and /etc/ethers, and the names of their addresses.
namespace gcipu::dnsmasq {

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
