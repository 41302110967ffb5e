// The install's questions about a switched pod.

#include <set>

#include "common/text/text.hpp"
#include "ctl/host/import/pod_networks.hpp"
#include "ctl/ops/install/answers.hpp"

namespace gcipu {
namespace {

const SiteDhcp* server_with_machines(const Host& host) {
  return find_where(host.dhcp_servers, [](const SiteDhcp& server) {
    return guess_patterns(server.inventory.leases).has_value();
  });
}

/// Completes "This looks like a switched pod's server: ...". It is empty if nothing does.
std::string sign_of_switches(const Host& host) {
  if (const SiteDhcp* server = server_with_machines(host))
    return server->program + " has fixed addresses for its machines";
  for (const int count : {slots_per_rack, 2 * slots_per_rack}) {
    Json settings{{"count", count}};
    recognise_links(settings, host.kernel);
    if (settings.contains("mgmt") && settings.contains("rnic")) {
      return fmt::format("{} and {} have addresses in the vendor's networks for one",
                         string_member(settings, "mgmt"), string_member(settings, "rnic"));
    }
  }
  const HostPort* bond = find_where(
      host.ports, [](const HostPort& port) { return port.is_rnic && !is_physical(port.link); });
  return bond != nullptr ? bond->link.name + " is a bond or a VLAN on RDMA ports" : "";
}

void ask_role(const Host& host, Console& console, Answers& answers) {
  const SiteDhcp* server = server_with_machines(host);
  console.say(
      "One server is the pod's manager, and hands out its addresses. An observer only shows its "
      "state, and changes nothing.");
  if (server != nullptr)
    console.say(fmt::format(
        "As the manager, this host takes over from {}, and every address stays.", server->program));
  const std::string earlier = string_member(answers.settings, "role");
  console.ask("Is this host the manager or an observer?", earlier.empty() ? "manager" : earlier,
              [&](const std::string& answer) {
                const auto role = parse_enum<api::HostRole>(lower_case(answer));
                if (!role) throw Error("answer manager or observer");
                answers.set_role(name_of(*role));
              });
}

void ask_switch_links(const Host& host, Console& console, Answers& answers) {
  const Words offered = host.shareable_links();
  show_offered_links(host, offered, console, "ADDRESSES", [](const HostPort& port) {
    return join(transformed(port.link.addresses, &Prefix::str));
  });
  if (offered.size() < 2)
    throw Error("a switched pod needs two links",
                "make its bond or VLAN first, and run this again");

  const auto ask = [&](const char* question, std::string link, bool is_rnic,
                       const std::string& taken) {
    const std::string* likely = find_where(offered, [&](const std::string& name) {
      return host.port(name)->is_rnic == is_rnic && name != taken;
    });
    console.ask(question, link.empty() && likely != nullptr ? *likely : link,
                [&](const std::string& answer) {
                  const auto number = static_cast<size_t>(parse_integer(answer).value_or(0));
                  link = number >= 1 && number <= offered.size() ? offered[number - 1] : answer;
                  host.require_shareable(link);
                  if (link == taken) throw Error("that is the management link");
                });
    return link;
  };
  const AskedKeys earlier = answers.so_far();
  const std::string mgmt = ask("Link to the management switch", earlier.mgmt, false, "");
  answers.set_links(mgmt, {ask("Link to the RDMA switch",
                               earlier.rnic.empty() ? "" : earlier.rnic[0], true, mgmt)});
}

}  // namespace

bool ask_if_switched(const Host& host, Console& console) {
  const std::string sign = sign_of_switches(host);
  if (sign.empty()) return false;
  console.say(fmt::format("This looks like the server of a switched pod: {}.", sign));
  return console.confirm("Are the machines in racks, behind switches?", true);
}

void import_site_dhcp(const Host& host, Console& console, Answers& answers) {
  const SiteDhcp* server = server_with_machines(host);
  if (server == nullptr) return;
  const Imported imported = import_inventory(server->inventory, answers.settings, host.kernel);
  answers.settings = imported.settings;
  console.say(fmt::format("{} gives the places of {}.", printable(server->config_path, 400),
                          counted(member(answers.settings, "units").size(), "machine")));
  show_unused(console, imported.unused);
}

void ask_about_racks(const Host& host, Console& console, Answers& answers) {
  ask_role(host, console, answers);
  const int earlier = answers.so_far().count;
  console.ask("How many IPU-Machines does the pod have?",
              std::to_string(earlier > 0 ? earlier : slots_per_rack),
              [&](const std::string& answer) {
                const int64_t count = parse_integer(answer).value_or(0);
                if (count < 1 || count > max_units)
                  throw Error(fmt::format("give a number from 1 to {}; a Pod64 has 16", max_units));
                answers.settings["count"] = count;
              });
  ask_switch_links(host, console, answers);
}

void show_racks(Console& console, const Settings& settings) {
  const auto span = [&](api::Role role) {
    return fmt::format("{} to {}", settings.scheme.addresses.at({1, role}),
                       settings.scheme.addresses.at({settings.count, role}));
  };
  console.say(fmt::format("  Machines: {}, in {}; {} pinned", settings.count,
                          counted(static_cast<size_t>(rack_of(settings.count)), "rack"),
                          settings.units.size()));
  console.say("  BMCs: " + span(api::Role::bmc));
  console.say("  Gateways: " + span(api::Role::gateway));
  console.say("  RNICs: " + span(api::Role::rnic));
  console.say("  Newcomers: " + settings.scheme.newcomers.str());
  if (!settings.hosts.empty())
    console.say("  Other hosts: " +
                printable(join(transformed(settings.hosts, &FixedHost::name)), 200));
  std::set<int> codes;
  const auto note = [&](const auto& holder) {
    for (const auto& [code, value] : holder.options) codes.insert(code);
  };
  std::ranges::for_each(settings.hosts, note);
  std::ranges::for_each(settings.dhcp_options, note);
  if (!codes.empty()) console.say("  DHCP options: " + join(transformed(codes, option_name)));
  if (settings.mgmt == unknown_link("mgmt") || settings.rnic.front() == unknown_link("rnic"))
    return;
  console.say("  Management link: " + settings.mgmt);
  console.say("  RDMA link: " + settings.rnic.front());
  console.say(fmt::format("  Role: {}", name_of(settings.role)));
}

}  // namespace gcipu
