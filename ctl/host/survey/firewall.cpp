#include "ctl/host/survey/firewall.hpp"

#include <algorithm>
#include <map>

#include "common/base/containers.hpp"
#include "common/files/peek.hpp"
#include "common/text/json.hpp"

namespace gcipu {
namespace {

struct Fate {
  enum class Kind { undecided, accepted, dropped } kind = Kind::undecided;
  std::string cause;
};

/// A chain is walked once, however many jumps lead to it.
using Fates = std::map<const FirewallChain*, Fate>;

Fate walk(const Firewall& firewall, const FirewallChain& chain, const Packet& packet,
          Fates& known) {
  for (const FirewallRule& rule : chain.rules) {
    const Decision decision = rule.decide(packet);
    const bool sure = decision.match == Match::yes;
    if (decision.match == Match::no) continue;
    if (decision.verdict == "accept") return {Fate::Kind::accepted};
    if (decision.verdict == "return") return {};
    if (decision.verdict == "drop" && sure) return {Fate::Kind::dropped, rule.description};

    const FirewallChain* next = find_where(firewall, [&](const FirewallChain& other) {
      return other.name == decision.chain && other.table == chain.table && other.tool == chain.tool;
    });
    if (next == nullptr) continue;
    const auto [entry, is_new] = known.try_emplace(next);
    Fate& fate = entry->second;
    if (is_new) fate = walk(firewall, *next, packet, known);
    if (fate.kind == Fate::Kind::accepted) return fate;
    if (sure && (fate.kind == Fate::Kind::dropped || decision.verdict == "goto")) return fate;
  }
  return {};
}

/// Before 1.0.7, nft's JSON lacks a chain's devices. This returns every word of the line that names
/// them, since the other words do no harm.
Words devices_of(const FirewallChain& chain) {
  std::string text = run({{"nft", fmt::format("list chain {} {}", chain.table, chain.name)}}).out;
  text = text.substr(0, text.find(" priority "));
  std::ranges::replace_if(
      text, [](char c) { return c == '"' || c == ','; }, ' ');
  return words_in(text);
}

std::string remedy_for(const FirewallChain& chain, const Packet& packet) {
  if (chain.tool == "nft") {
    return fmt::format("nft insert rule {} {} iifname {} {} dport {} accept", chain.table,
                       chain.name, packet.link, packet.protocol, packet.port);
  }
  return fmt::format("{} -t {} -I {} -i {} -p {} --dport {} -j ACCEPT", chain.tool, chain.table,
                     chain.name, packet.link, packet.protocol, packet.port);
}

}  // namespace

Firewall read_firewall() {
  Firewall firewall = parse_iptables("iptables", run({{"iptables-save"}}).out);
  // Listing the legacy tables would load their module, so they are read only if they are in use.
  const bool is_nft = run({{"iptables", "--version"}}).out.find("nf_tables") != std::string::npos;
  if (is_nft && access("/proc/net/ip_tables_names", F_OK) == 0)
    append(firewall, parse_iptables("iptables-legacy", run({{"iptables-legacy-save"}}).out));
  Firewall native =
      parse_nft(parse_json(run({{"nft", "-j", "list", "ruleset"}}).out).value_or(Json()));
  // nft shows iptables' chains too, but not all that their rules mean.
  std::erase_if(native, [&](const FirewallChain& chain) {
    return is_nft && std::ranges::any_of(firewall, [&](const FirewallChain& other) {
             return chain.table == "ip " + other.table && chain.name == other.name;
           });
  });
  for (FirewallChain& chain : native) {
    if (chain.hook == "ingress" && chain.devices.empty()) chain.devices = devices_of(chain);
  }
  append(firewall, native);
  return firewall;
}

std::optional<Blockage> find_blockage(const Firewall& firewall, const std::string& hook,
                                      const Packet& packet) {
  for (const FirewallChain& chain : firewall) {
    if (chain.hook != hook || (!chain.devices.empty() && !contains(chain.devices, packet.link)))
      continue;
    Fates known;
    const Fate fate = walk(firewall, chain, packet, known);
    if (fate.kind == Fate::Kind::dropped) return Blockage{fate.cause, remedy_for(chain, packet)};
    if (fate.kind == Fate::Kind::undecided && chain.drops_by_default) {
      return Blockage{
          fmt::format("the drop policy of {}'s chain {} {}", chain.tool, chain.table, chain.name),
          remedy_for(chain, packet)};
    }
  }
  return std::nullopt;
}

std::vector<FirewallRule> find_forwards(const Firewall& firewall,
                                        const std::vector<uint16_t>& ports, const Prefix& subnet) {
  std::vector<FirewallRule> found;
  for (const FirewallChain& chain : firewall) {
    for (const FirewallRule& rule : chain.rules) {
      if (!rule.dnat_target || !subnet.contains(*rule.dnat_target)) continue;
      const auto takes = [&](uint16_t port) {
        return rule.decide({"", "tcp", port}).match != Match::no;
      };
      // A rule that takes port 0 too is not about our ports.
      if (std::ranges::any_of(ports, takes) && !takes(0)) found.push_back(rule);
    }
  }
  return found;
}

}  // namespace gcipu
