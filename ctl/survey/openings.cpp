#include "ctl/survey/openings.hpp"

#include "common/containers.hpp"
#include "common/text.hpp"
#include "ctl/survey/manager_parts.hpp"
#include "ctl/system/peek.hpp"

namespace gcipu {
namespace {

constexpr const char* permanent_firewalld = "firewalld-permanent";

bool firewalld_runs() { return unit_is_active("firewalld.service"); }

std::string port_range(const Inbound& traffic, char separator) {
  return traffic.first_port == traffic.last_port
             ? std::to_string(traffic.first_port)
             : fmt::format("{}{}{}", traffic.first_port, separator, traffic.last_port);
}

/// No link is moved to another zone, since that would change what else it lets in.
std::string zone_of(const std::string& link) {
  const Finished own = run({{"firewall-cmd", "--get-zone-of-interface=" + link}});
  return std::string(
      trim(own.succeeded() ? own.out : must_run({{"firewall-cmd", "--get-default-zone"}})));
}

std::string rich_rule(const Inbound& traffic) {
  return fmt::format("rule family=ipv4 {}port port={} protocol={} accept",
                     traffic.from ? fmt::format("source address={} ", *traffic.from) : "",
                     port_range(traffic, '-'), traffic.protocol);
}

Words ufw_rule(const Inbound& traffic) {
  // "any" would open the port for IPv6 too.
  return {"allow", "in",
          "on",    traffic.link,
          "proto", traffic.protocol,
          "from",  traffic.from ? traffic.from->str() : "0.0.0.0/0",
          "to",    "0.0.0.0/0",
          "port",  port_range(traffic, ':')};
}

Words ufw_command(Words start, const Opening& opening) {
  append(start, opening.rule);
  return start;
}

/// Each copy of a rule is changed by itself. A reload would drop the rules that the admin has not
/// made permanent, and one of those may be what lets them in.
Words firewalld_command(const Opening& opening, const char* verb) {
  Words words{"firewall-cmd"};
  if (opening.firewall == permanent_firewalld) words.emplace_back("--permanent");
  words.push_back("--zone=" + opening.rule.at(0));
  words.push_back(fmt::format("--{}-rich-rule={}", verb, opening.rule.at(1)));
  return words;
}

Words opening_command(const Opening& opening) {
  return opening.firewall == "ufw" ? ufw_command({"ufw"}, opening)
                                   : firewalld_command(opening, "add");
}

}  // namespace

std::string Opening::command() const { return command_line(opening_command(*this)); }

bool Opening::is_open() const {
  if (firewall != "ufw") return run({firewalld_command(*this, "query")}).succeeded();
  return must_run({ufw_command({"ufw", "--dry-run"}, *this)}).starts_with("Skipping");
}

void Opening::open() const { must_run({opening_command(*this)}); }

void Opening::close() const {
  if (firewall == "ufw") {
    if (find_program("ufw")) must_run({ufw_command({"ufw", "delete"}, *this)});
  } else if (firewalld_runs()) {
    if (is_open()) must_run({firewalld_command(*this, "remove")});
  } else if (firewall == permanent_firewalld) {
    const auto offline = [&](const char* verb) {
      Words words = firewalld_command({"firewalld", rule}, verb);
      words.front() = "firewall-offline-cmd";
      return words;
    };
    if (run({offline("query")}).succeeded()) must_run({offline("remove")});
  }
}

std::string running_firewall() {
  if (firewalld_runs()) return "firewalld";
  return contains(lines_of(run({{"ufw", "status"}}).out), "Status: active") ? "ufw" : "";
}

std::vector<Opening> openings_for(const std::string& firewall,
                                  const std::vector<Inbound>& traffic) {
  std::vector<Opening> openings;
  const auto add = [&](const Opening& opening) {
    if (!contains(openings, opening)) openings.push_back(opening);
  };
  std::map<std::string, std::string> zones;
  for (const Inbound& item : traffic) {
    if (firewall == "ufw") add({firewall, ufw_rule(item)});
    if (firewall != "firewalld") continue;
    if (!zones.contains(item.link)) zones[item.link] = zone_of(item.link);
    for (const char* copy : {"firewalld", permanent_firewalld})
      add({copy, {zones[item.link], rich_rule(item)}});
  }
  return openings;
}

}  // namespace gcipu
