#include "common/files/peek.hpp"
#include "common/text/text.hpp"
#include "ctl/base/terminal/table.hpp"
#include "ctl/host/survey/service.hpp"
#include "ctl/ops/install/answers.hpp"
#include "ctl/ops/install/steps.hpp"

namespace gcipu {
namespace {

struct Interview {
  const Host& host;
  Console& console;
  Answers& answers;
  /// The links that the pod can have. The list that is shown numbers them from 1.
  Words offered = host.available_links();

  bool is_observer() const {
    return lower_case(string_member(answers.settings, "role")) == "observer";
  }

  bool keeps_earlier() const {
    Settings settings;
    try {
      settings = settings_from(answers.settings);
    } catch (const Error& error) {
      console.warn(error.what());
      return false;
    }
    console.say(host.is_vendors ? "The vendor's software set this host up as follows."
                                : "This host is set up as follows.");
    const std::string from = settings.ext_net_if.empty() ? "" : ", from " + settings.ext_net_if;
    if (settings.is_switched()) {
      show_racks(console, settings);
    } else {
      console.say(fmt::format("  Machines: {}", settings.rnic.size()));
      console.say("  Subnet: " + settings.subnet.str());
      console.say("  Management link: " + settings.mgmt);
      console.say("  RDMA links: " + join(settings.rnic));
    }
    console.say("  Forwarding: " + (settings.allow_port_forwarding == true ? "yes" + from : "no"));
    return console.confirm("Keep these answers?", true);
  }

  void show_ports() const {
    show_offered_links(host, offered, console, "MODEL",
                       [](const HostPort& port) { return port.model; });
    for (const HostPort& port : host.ports) {
      if (!port.obstacle.empty())
        console.say(fmt::format("Not {}: it {}.", port.link.name, port.obstacle));
    }
    console.say("For racks of machines behind switches, run this with --fabric switched.");
    console.say("");
    if (offered.size() < 2) {
      throw Error("a pod needs two links or more",
                  "free those that are cabled to it, and run this again");
    }
  }

  /// An answer gives a link's name, or its number in the list.
  std::string link_named(const std::string& answer) const {
    const auto number = static_cast<size_t>(parse_integer(answer).value_or(0));
    if (number >= 1 && number <= offered.size()) return offered[number - 1];
    host.require_available(answer);
    return answer;
  }

  /// Adds to `names` the links that have a cable in, and then those that may have one.
  Words with_likely_links(Words names, bool rnics) const {
    for (const std::string_view cable : {"cable in", "port down"}) {
      for (const std::string& name : offered) {
        const HostPort& port = *host.port(name);
        if (port.is_rnic == rnics && port.cable() == cable && !contains(names, name))
          names.push_back(name);
      }
    }
    return names;
  }

  void ask_links() const {
    const AskedKeys earlier = answers.so_far();
    Words rnics = with_likely_links(earlier.rnic, /*rnics=*/true);
    size_t count = std::max<size_t>((earlier.rnic.empty() ? rnics : earlier.rnic).size(), 1);
    if (earlier.count >= 0) count = static_cast<size_t>(earlier.count);
    const auto accept_count = [&](const std::string& answer) {
      count = static_cast<size_t>(parse_integer(answer).value_or(0));
      if (count < 1 || count >= offered.size())
        throw Error("this host has links for 1 to " + counted(offered.size() - 1, "machine"));
    };
    console.ask("How many IPU-Machines are attached?", std::to_string(count), accept_count);

    const Words likely = with_likely_links({}, /*rnics=*/false);
    std::string mgmt = earlier.mgmt.empty() && !likely.empty() ? likely.front() : earlier.mgmt;
    console.ask("Link to the top machine's management port", mgmt,
                [&](const std::string& answer) { mgmt = link_named(answer); });

    std::erase(rnics, mgmt);
    rnics.resize(std::min(rnics.size(), count));
    console.ask("RDMA links, one for each machine", join(rnics, " "), [&](std::string answer) {
      std::ranges::replace(answer, ',', ' ');
      rnics.clear();
      for (const std::string& word : words_in(answer)) rnics.push_back(link_named(word));
      if (rnics.size() != count) throw Error("give " + counted(count, "link"));
      settings_from({{"mgmt", mgmt}, {"rnic", rnics}, {"subnet", "10.0.0.0/16"}});
    });
    answers.set_links(mgmt, rnics);
  }

  void ask_subnet() const {
    AskedKeys now = answers.so_far();
    if (now.subnet.empty()) {
      const Prefix usual = Settings().subnet;
      now.subnet = (host.earlier.is_null() ? free_subnet(host, now.rnic.size()) : usual).str();
      if (const auto route = host.clash_with(usual))
        console.say(fmt::format("The usual subnet, {}, overlaps {}.", usual, *route));
    }
    console.ask("Subnet for the pod", now.subnet, [&](const std::string& answer) {
      require_free_subnet(
          host, settings_from({{"mgmt", now.mgmt}, {"rnic", now.rnic}, {"subnet", answer}}));
      answers.set_subnet(answer);
    });
  }

  void ask_forwarding() const {
    const AskedKeys now = answers.so_far();
    console.say("The BMCs' and the V-IPU web ports can be opened to your site's network.");
    answers.set_forward(console.confirm("Forward them?", now.allow_port_forwarding));
    if (!*answers.forward) return;
    const std::string link = external_link({.ext_net_if = now.ext_net_if}, host.kernel);
    console.ask("Link to your site's network", link, [&](const std::string& answer) {
      if (host.port(answer) == nullptr) throw Error("this host has no such link");
      settings_from({{"mgmt", now.mgmt},
                     {"rnic", now.rnic},
                     {"subnet", "10.0.0.0/16"},
                     {"ext_net_if", answer}});
      answers.settings["ext_net_if"] = answer;
    });
  }

  void ask_passwords(bool only_missing) const {
    const std::string text = peek(default_credentials_path);
    const MachineLogins known =
        text.empty() ? MachineLogins{} : parse_credentials(default_credentials_path, text).shared;
    const auto ask = [&](const char* key, const char* whose, bool is_known) {
      if (is_known && only_missing) return;
      const std::string password = console.ask_password(fmt::format(
          "{} password (Enter {})", whose, is_known ? "keeps the one on file" : "skips it"));
      if (!password.empty()) answers.add_logins({{key, {{"password", password}}}});
    };
    const bool is_refused = host.status && has_warning(*host.status, warn.password_refused);
    if (is_refused) console.warn("A BMC has refused the password on file.");
    ask("bmc", "The BMCs' root", known.bmc && !is_refused);
    if (!is_observer()) ask("gateway", "The gateways' itadmin", known.gateway.has_value());
  }
};

/// Tries only one gateway, so that a wrong password costs only one failed login.
void try_gateway_password(const Rack& rack) {
  const Credentials& credentials = rack.credentials();
  if (!credentials.shared.gateway) return;
  for (const api::Unit& unit : rack.status().units) {
    Remote gateway = rack.part_of(unit, api::Role::gateway);
    if (is_disabled(unit) || !is_up(unit.gateway) || gateway.login() != credentials.shared.gateway)
      continue;
    gateway.run("true", std::chrono::seconds(30));
    return;
  }
}

}  // namespace

void ask_questions(const AnswerFlags& options, const Host& host, Console& console,
                   Answers& answers) {
  if (!host.earlier_fault.empty())
    console.warn("The settings cannot be read, and will be set aside: " + host.earlier_fault);
  const Interview interview{host, console, answers};
  const bool keep = !host.earlier.is_null() && interview.keeps_earlier();
  if (!keep && answers.is_switched()) {
    ask_about_racks(host, console, answers);
    if (!interview.is_observer()) interview.ask_forwarding();
  } else if (!keep) {
    interview.show_ports();
    interview.ask_links();
    interview.ask_subnet();
    interview.ask_forwarding();
  }
  if (options.credentials_file.empty()) interview.ask_passwords(/*only_missing=*/keep);
}

void show_offered_links(const Host& host, const Words& offered, Console& console,
                        const char* heading, std::string (*describe)(const HostPort&)) {
  Table table({"", "LINK", "CABLE", "KIND", heading});
  for (size_t i = 0; i < offered.size(); ++i) {
    const HostPort& port = *host.port(offered[i]);
    table.add({std::to_string(i + 1),
               offered[i],
               {port.cable()},
               {port.is_rnic ? "RNIC" : ""},
               describe(port)});
  }
  console.show("\nLinks that the pod can have:\n" + table.str());
}

void check_gateway_password(Session& session) try {
  if (session.is_interactive() && !session.options.vipu.skip)
    try_gateway_password(Rack(session.site));
} catch (const PasswordRefused& refusal) {
  session.console.warn(fmt::format("The password on file is wrong: {}.", refusal.what()));
  const std::string password =
      session.console.ask_password("The gateways' itadmin password (Enter gives up)");
  Answers answers;
  if (!password.empty()) answers.add_logins({{"gateway", {{"password", password}}}});
  if (!answers.credentials) throw;
  session.make(answers.write_credentials());
  call_daemon(api::Reload{});
  // There is no third try, since an account may allow only two failures.
  try_gateway_password(Rack(session.site));
}

}  // namespace gcipu
