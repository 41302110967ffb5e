#include <fnmatch.h>

#include <algorithm>

#include "common/base/containers.hpp"
#include "common/text/json.hpp"
#include "ctl/host/survey/firewall.hpp"

// This file reads the format that libnftables-json(5) describes.
namespace gcipu {
namespace {

/// The packet's value for a rule's left side: null if it is unknown, or false if it has none.
Json value_of(const Json& left, const Packet& packet) {
  const std::string meta = string_member(member(left, "meta"), "key");
  if (meta == "iifname" || meta == "iif") return packet.link.empty() ? Json() : Json(packet.link);
  if (meta == "l4proto") return packet.protocol;
  if (meta == "nfproto") return "ipv4";
  if (member(member(left, "ct"), "key") == "state") return "new";
  if (member(member(left, "ct"), "key") == "status") return "none";

  const std::string protocol = string_member(member(left, "payload"), "protocol");
  const std::string field = string_member(member(left, "payload"), "field");
  if (protocol == "ip") return field == "protocol" ? Json(packet.protocol) : Json();
  if (protocol == packet.protocol || protocol == "th")
    return field == "dport" ? Json(packet.port) : Json();
  return protocol.empty() || protocol == "ether" ? Json() : Json(false);
}

Match is_among(const Json& value, const Json& right) {
  const Json& list = right.is_array() ? right : member(right, "set");
  if (list.is_array()) {
    Match best = Match::no;
    for (const Json& item : list) best = std::max(best, is_among(value, item));
    return best;
  }
  bool equal = value == right;
  if (const Json& range = member(right, "range"); range.is_array() && range.size() == 2) {
    equal = range[0] <= value && value <= range[1];
  } else if (right.is_object() ||
             (right.is_string() && right.get<std::string>().starts_with('@'))) {
    return Match::maybe;
  } else if (right.is_string() && value.is_string()) {
    equal = fnmatch(right.get<std::string>().c_str(), value.get<std::string>().c_str(), 0) == 0;
  }
  return equal ? Match::yes : Match::no;
}

Match test(const Json& match, const Packet& packet) {
  const Json value = value_of(member(match, "left"), packet);
  const std::string operation = string_member(match, "op");
  if (value == false) return Match::no;
  if (value.is_null() || (operation != "==" && operation != "in" && operation != "!="))
    return Match::maybe;
  const Match found = is_among(value, member(match, "right"));
  if (operation != "!=" || found == Match::maybe) return found;
  return found == Match::yes ? Match::no : Match::yes;
}

void apply(const Json& statement, const Packet& packet, Decision& decision) {
  if (!statement.is_object() || statement.empty()) return;
  const std::string& kind = statement.begin().key();
  const Json& body = statement.begin().value();
  if (kind == "match") {
    decision.match = std::min(decision.match, test(body, packet));
  } else if (kind == "vmap") {
    const Json value = value_of(member(body, "key"), packet);
    const Json& entries = member(member(body, "data"), "set");
    if (value.is_null() || !entries.is_array()) {
      decision = {std::min(decision.match, Match::maybe), "accept"};
      return;
    }
    for (const Json& entry : entries) {
      if (entry.is_array() && entry.size() == 2 && is_among(value, entry[0]) == Match::yes)
        return apply(entry[1], packet, decision);
    }
  } else if (contains(std::array{"accept", "drop", "reject", "return", "jump", "goto"}, kind)) {
    decision.verdict = kind == "reject" ? "drop" : kind;
    decision.chain = string_member(body, "target");
  } else if (kind != "counter" && kind != "log") {
    decision.match = std::min(decision.match, Match::maybe);
  }
}

std::string table_of(const Json& item) {
  return string_member(item, "family") + " " + string_member(item, "table");
}

FirewallRule read_rule(Json rule) {
  const std::string handle = to_text(member(rule, "handle"));
  const std::string chain = string_member(rule, "chain");
  FirewallRule read{.description = fmt::format("nft's rule with handle {} in chain {} {}", handle,
                                               table_of(rule), chain),
                    .removal = {"nft", "delete", "rule", string_member(rule, "family"),
                                string_member(rule, "table"), chain, "handle", handle}};
  read.decide = [statements = member(rule, "expr")](const Packet& packet) {
    Decision decision{Match::yes};
    for (const Json& statement : statements) apply(statement, packet, decision);
    return decision;
  };
  for (Json& statement : rule["expr"]) {
    if (const auto to = Ipv4::parse(string_member(member(statement, "dnat"), "addr")))
      read.dnat_target = to;
    // Without its counts, the same rule always reads the same.
    if (member(statement, "counter").is_object()) statement["counter"] = nullptr;
  }
  rule.erase("handle");
  Json request;
  request["nftables"][0]["add"]["rule"] = std::move(rule);
  read.restoration = {{"nft", "-j", "-f", "-"}, to_text(request)};
  return read;
}

}  // namespace

Firewall parse_nft(const Json& ruleset) {
  Firewall firewall;
  for (const Json& item : member(ruleset, "nftables")) {
    const Json& chain = member(item, "chain");
    if (contains(std::array{"ip", "inet", "netdev"}, string_member(chain, "family"))) {
      firewall.push_back({.table = table_of(chain),
                          .name = string_member(chain, "name"),
                          .tool = "nft",
                          .hook = string_member(chain, "hook"),
                          .drops_by_default = member(chain, "policy") == "drop"});
      // A lone value iterates as a list of one.
      for (const Json& device : member(chain, "dev")) {
        if (device.is_string()) firewall.back().devices.push_back(device.get<std::string>());
      }
    }
    const Json& rule = member(item, "rule");
    FirewallChain* owner = find_where(firewall, [&](const FirewallChain& candidate) {
      return candidate.table == table_of(rule) && candidate.name == string_member(rule, "chain");
    });
    if (owner != nullptr) owner->rules.push_back(read_rule(rule));
  }
  return firewall;
}

}  // namespace gcipu
