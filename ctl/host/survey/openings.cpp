#include "ctl/host/survey/openings.hpp"

#include "common/base/containers.hpp"
#include "common/files/peek.hpp"
#include "common/text/text.hpp"
#include "ctl/host/survey/service.hpp"

namespace gcipu {
namespace {

constexpr const char* permanent_firewalld = "firewalld-permanent";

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

/// The command for a `verb` of "add", "query" or "remove". Each of firewalld's two copies of a rule
/// is changed by itself, since a reload would drop the rules that the admin has not made permanent,
/// and one of those may be what lets them in.
Words command_to(std::string_view verb, const Opening& opening) {
  Words words{opening.firewall == "ufw" ? "ufw" : "firewall-cmd"};
  if (opening.firewall == "ufw") {
    if (verb != "add") words.emplace_back(verb == "query" ? "--dry-run" : "delete");
    append(words, opening.rule);
  } else {
    if (opening.firewall == permanent_firewalld) words.emplace_back("--permanent");
    words.push_back("--zone=" + opening.rule.at(0));
    words.push_back(fmt::format("--{}-rich-rule={}", verb, opening.rule.at(1)));
  }
  return words;
}

}  // namespace

std::string Opening::command() const { return command_line(command_to("add", *this)); }

bool Opening::is_open() const {
  const Command query{command_to("query", *this)};
  return firewall == "ufw" ? must_run(query).starts_with("Skipping") : run(query).succeeded();
}

void Opening::open() const { must_run({command_to("add", *this)}); }

void Opening::close() const {
  if (firewall == "ufw") {
    if (find_program("ufw")) must_run({command_to("remove", *this)});
  } else if (service_is("active", "firewalld.service")) {
    if (is_open()) must_run({command_to("remove", *this)});
  } else if (firewall == permanent_firewalld) {
    const auto offline = [&](const char* verb) {
      Words words = command_to(verb, {"firewalld", rule});
      words.front() = "firewall-offline-cmd";
      return words;
    };
    if (run({offline("query")}).succeeded()) must_run({offline("remove")});
  }
}

std::string running_firewall() {
  if (service_is("active", "firewalld.service")) return "firewalld";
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
