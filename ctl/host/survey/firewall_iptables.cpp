#include <algorithm>
#include <iomanip>
#include <span>
#include <sstream>

#include "common/base/containers.hpp"
#include "common/files/peek.hpp"
#include "common/text/text.hpp"
#include "ctl/host/survey/firewall.hpp"

// This file reads the output of iptables-save.
namespace gcipu {
namespace {

Words quoted_words(const std::string& line) {
  std::istringstream stream(line);
  Words words;
  for (std::string word; stream >> std::quoted(word);) words.push_back(word);
  return words;
}

bool has_port(const std::string& list, uint16_t port) {
  return std::ranges::any_of(split(list, ','), [&](const std::string& item) {
    const Words ends = split(item, ':');
    return parse_integer(ends.front()) <= port &&
           port <= parse_integer(ends.back()).value_or(65535);
  });
}

/// Whether one option of a rule matches the packet, or nothing if that cannot be told.
std::optional<bool> holds(const std::string& option, const std::string& value,
                          const Packet& packet) {
  if (option == "-m" || option == "--comment") return true;
  if (option == "-p") return value == packet.protocol;
  if (option == "--dport" || option == "--dports") return has_port(value, packet.port);
  if (option == "--ctstate" || option == "--state") return contains(split(value, ','), "NEW");
  if (option != "-i" || packet.link.empty()) return std::nullopt;
  return value.ends_with('+') ? packet.link.starts_with(value.substr(0, value.size() - 1))
                              : value == packet.link;
}

Decision decide(const Words& words, const Packet& packet) {
  Decision decision{Match::yes};
  for (size_t i = 2; i + 1 < words.size(); ++i) {
    const std::string& value = words[i + 1];
    if (words[i] == "-j" || words[i] == "-g") {
      if (value == "ACCEPT" || value == "RETURN") return {decision.match, lower_case(value)};
      if (value == "DROP" || value == "REJECT") return {decision.match, "drop"};
      return {decision.match, words[i] == "-j" ? "jump" : "goto", value};
    }
    if (!words[i].starts_with('-')) continue;
    const auto truth = holds(words[i], value, packet);
    if (truth && *truth == (words[i - 1] == "!")) return {};
    if (!truth) decision.match = Match::maybe;
  }
  return decision;
}

FirewallRule read_iptables_rule(const FirewallChain& chain, const std::string& line) {
  const Words words = quoted_words(line);
  FirewallRule rule{[words](const Packet& packet) { return decide(words, packet); },
                    fmt::format("{}'s rule \"{}\"", chain.tool, printable(line, 200))};
  const auto destination = std::ranges::find(words, "--to-destination");
  if (destination < words.end() - 1)
    rule.dnat_target = Ipv4::parse(split(destination[1], ':').front());
  rule.restoration.words = rule.removal = {chain.tool, "-w", "-t", chain.table};
  append(rule.restoration.words, words);
  rule.removal.emplace_back("-D");
  append(rule.removal, std::span(words).subspan(1));
  return rule;
}

}  // namespace

Firewall parse_iptables(const std::string& tool, const std::string& saved) {
  Firewall firewall;
  std::string table;
  for (const std::string& line : lines_of(saved)) {
    const Words words = words_in(line);
    if (line.starts_with('*')) table = line.substr(1);
    if (words.size() < 2) continue;
    if (line.starts_with(':')) {
      const std::string name = words[0].substr(1);
      firewall.push_back(
          {table, name, tool, name == "INPUT" ? "input" : "", {}, words[1] == "DROP"});
    }
    FirewallChain* chain = find_where(firewall, [&](const FirewallChain& candidate) {
      return words[0] == "-A" && candidate.table == table && candidate.name == words[1];
    });
    if (chain != nullptr) chain->rules.push_back(read_iptables_rule(*chain, line));
  }
  return firewall;
}

}  // namespace gcipu
