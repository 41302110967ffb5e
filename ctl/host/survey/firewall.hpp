#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "common/net/address.hpp"
#include "common/text/json_fwd.hpp"
#include "ctl/base/system/process.hpp"

// Enough of nftables and iptables to say which rule surely stops a packet. Where a rule depends on
// something that is not modelled, such as the sender, the packet gets the benefit of the doubt.
namespace gcipu {

/// The first packet of a connection, from an unknown sender.
struct Packet {
  std::string link;
  std::string protocol;
  uint16_t port = 0;
};

/// The values are in this order so that the minimum of two is their "and".
enum class Match { no, maybe, yes };

struct Decision {
  Match match = Match::no;
  /// This is accept, drop, return, jump or goto. It is empty if the rule only counts or marks.
  std::string verdict;
  std::string chain;
};

struct FirewallRule {
  std::function<Decision(const Packet&)> decide;
  std::string description;
  std::optional<Ipv4> dnat_target;
  Words removal;
  Command restoration;
};

struct FirewallChain {
  /// The table's name, such as "inet filter" for nft or "filter" for iptables.
  std::string table;
  std::string name;
  /// The program that owns the chain: nft, iptables or iptables-legacy.
  std::string tool;
  /// This is empty for a chain that is only jumped to.
  std::string hook;
  std::vector<std::string> devices;
  bool drops_by_default = false;
  std::vector<FirewallRule> rules;
};

using Firewall = std::vector<FirewallChain>;

Firewall parse_nft(const Json& ruleset);
Firewall parse_iptables(const std::string& tool, const std::string& saved);
/// Reads the host's rules, which only root may do.
Firewall read_firewall();

struct Blockage {
  std::string cause;
  /// A command that lets the packet in.
  std::string remedy;
};

/// `hook` is "input" or "ingress".
std::optional<Blockage> find_blockage(const Firewall& firewall, const std::string& hook,
                                      const Packet& packet);

/// The DNAT rules that send one of `ports` into `subnet`.
std::vector<FirewallRule> find_forwards(const Firewall& firewall,
                                        const std::vector<uint16_t>& ports, const Prefix& subnet);

}  // namespace gcipu
