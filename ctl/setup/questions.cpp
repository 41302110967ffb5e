#include <algorithm>

#include "common/credentials.hpp"
#include "common/host/link_use.hpp"
#include "common/names.hpp"
#include "common/text.hpp"
#include "ctl/setup/answers.hpp"
#include "ctl/system/peek.hpp"
#include "ctl/terminal/table.hpp"
#include "ctl/views/views.hpp"

namespace gcipu {
namespace {

class Interview {
 public:
  Interview(Session& session, const Host& host, Answers& answers)
      : console_(session.console),
        host_(host),
        answers_(answers),
        settings_(answers.settings),
        has_credentials_file_(!session.options.credentials_file.empty()) {}

  void run() {
    if (!host_.earlier_fault.empty()) {
      console_.say("The settings cannot be read, and will be set aside: " + host_.earlier_fault,
                   Tone::caution);
    }
    const bool keep = !host_.earlier.is_null() && keeps_earlier();
    if (!keep) {
      show_ports();
      ask_links();
      ask_subnet();
      ask_forwarding();
    }
    if (!has_credentials_file_) ask_passwords(/*only_missing=*/keep);
  }

 private:
  bool keeps_earlier() {
    Settings settings;
    try {
      settings = settings_from(settings_);
    } catch (const Error& error) {
      console_.say(error.what(), Tone::caution);
      return false;
    }
    console_.say(host_.is_vendors ? "The vendor's software set this host up as follows."
                                  : "This host is set up as follows.");
    const bool forwards = settings.allow_port_forwarding.value_or(false);
    console_.say(fmt::format("  Machines: {}", settings.rnic.size()));
    console_.say("  Subnet: " + settings.subnet.str());
    console_.say("  Management link: " + settings.mgmt);
    console_.say("  RDMA links: " + join(settings.rnic));
    console_.say(fmt::format("  Forwarding: {}{}{}", forwards ? "yes" : "no",
                             forwards && !settings.ext_net_if.empty() ? ", from " : "",
                             forwards ? settings.ext_net_if : ""));
    return console_.confirm("Keep these answers?", true);
  }

  void show_ports() {
    Table table({"", "LINK", "CABLE", "KIND", "MODEL"});
    for (const HostPort& port : host_.ports) {
      if (!port.obstacle.empty()) continue;
      offered_.push_back(&port);
      table.add({{std::to_string(offered_.size())},
                 {port.link.name},
                 {port.cable()},
                 {port.is_rnic ? "RNIC" : ""},
                 {port.model}});
    }
    console_.say("");
    console_.say("Links that the pod can have:");
    console_.show(table.str());
    for (const HostPort& port : host_.ports) {
      if (!port.obstacle.empty())
        console_.say(fmt::format("Not {}: it {}.", port.link.name, port.obstacle));
    }
    console_.say("");
    if (offered_.size() < 2) {
      throw Error("a pod needs two links or more",
                  "free those that are cabled to it, and run this again");
    }
  }

  /// By name, or by its number in the list.
  std::string link_named(const std::string& answer) const {
    const auto number = static_cast<size_t>(parse_integer(answer).value_or(0));
    if (number >= 1 && number <= offered_.size()) return offered_[number - 1]->link.name;
    host_.require_available(answer);
    return answer;
  }

  /// Those with a cable in come first, then those that may have one.
  Words likely_links(bool rnics) const {
    Words names;
    for (const char* cable : {"cable in", "port down"}) {
      for (const HostPort* port : offered_) {
        if (port->is_rnic == rnics && port->cable() == std::string_view(cable))
          names.push_back(port->link.name);
      }
    }
    return names;
  }

  void ask_links() {
    Words rnics = member(settings_, "rnic").is_array() ? settings_["rnic"].get<Words>() : Words();
    const size_t earlier_count = rnics.size();
    for (const std::string& name : likely_links(true)) {
      if (!contains(rnics, name)) rnics.push_back(name);
    }
    size_t count = earlier_count > 0 ? earlier_count : std::max<size_t>(rnics.size(), 1);
    if (member(settings_, "count").is_number_unsigned()) count = settings_["count"];
    console_.ask("How many IPU-Machines are attached?", std::to_string(count),
                 [&](const std::string& answer) {
                   count = static_cast<size_t>(parse_integer(answer).value_or(0));
                   if (count < 1 || count >= offered_.size()) {
                     throw Error(fmt::format("this host has links for 1 to {}",
                                             counted(offered_.size() - 1, "machine")));
                   }
                 });

    std::string mgmt = string_member(settings_, "mgmt");
    if (const Words likely = likely_links(false); mgmt.empty() && !likely.empty())
      mgmt = likely.front();
    console_.ask("Link to the top machine's management port", mgmt,
                 [&](const std::string& answer) { mgmt = link_named(answer); });

    std::erase(rnics, mgmt);
    rnics.resize(std::min(rnics.size(), count));
    console_.ask("RDMA links, one for each machine", join(rnics, " "), [&](std::string answer) {
      std::ranges::replace(answer, ',', ' ');
      rnics.clear();
      for (const std::string& word : words_in(answer)) rnics.push_back(link_named(word));
      if (rnics.size() != count) throw Error(fmt::format("give {}", counted(count, "link")));
      settings_from({{"mgmt", mgmt}, {"rnic", rnics}, {"subnet", "10.0.0.0/16"}});
    });
    answers_.set_links(mgmt, rnics);
  }

  void ask_subnet() {
    std::string subnet = string_member(settings_, "subnet");
    if (subnet.empty()) {
      const Prefix usual = Settings().subnet;
      subnet =
          (host_.earlier.is_null() ? free_subnet(host_, settings_["rnic"].size()) : usual).str();
      if (const auto route = host_.clash_with(usual)) {
        console_.say(fmt::format("The usual subnet, {}, overlaps {}.", usual, *route));
      }
    }
    console_.ask("Subnet for the pod", subnet, [&](const std::string& answer) {
      require_free_subnet(host_, settings_from({{"mgmt", settings_["mgmt"]},
                                                {"rnic", settings_["rnic"]},
                                                {"subnet", answer}}));
      answers_.set_subnet(answer);
    });
  }

  void ask_forwarding() {
    console_.say("The BMCs' and the V-IPU web ports can be opened to your site's network.");
    answers_.set_forward(
        console_.confirm("Forward them?", member(settings_, "allow_port_forwarding") == true));
    if (!*answers_.forward) return;
    const KernelLink* uplink = default_route_link(host_.kernel);
    std::string link = string_member(settings_, "ext_net_if");
    if (link.empty() && uplink != nullptr) link = uplink->name;
    console_.ask("Link to your site's network", link, [&](const std::string& answer) {
      if (host_.port(answer) == nullptr) throw Error("this host has no such link");
      settings_from({{"mgmt", settings_["mgmt"]},
                     {"rnic", settings_["rnic"]},
                     {"subnet", settings_["subnet"]},
                     {"ext_net_if", answer}});
      settings_["ext_net_if"] = answer;
    });
  }

  void ask_passwords(bool only_missing) {
    const std::string text = peek(default_credentials_path);
    const MachineLogins known =
        text.empty() ? MachineLogins{} : parse_credentials(default_credentials_path, text).shared;
    const auto ask = [&](const char* key, const char* whose, bool is_known) {
      if (is_known && only_missing) return;
      const std::string password = console_.ask_password(fmt::format(
          "{} password (Enter {})", whose, is_known ? "keeps the one on file" : "skips it"));
      if (!password.empty()) answers_.add_logins({{key, {{"password", password}}}});
    };
    const bool is_refused = host_.status && has_warning(*host_.status, "password-refused");
    if (is_refused) console_.say("A BMC has refused the password on file.", Tone::caution);
    ask("bmc", "The BMCs' root", known.bmc && !is_refused);
    ask("gateway", "The gateways' itadmin", known.gateway.has_value());
  }

  Console& console_;
  const Host& host_;
  Answers& answers_;
  Json& settings_;
  bool has_credentials_file_;
  std::vector<const HostPort*> offered_;
};

}  // namespace

void ask_questions(Session& session, const Host& host, Answers& answers) {
  Interview(session, host, answers).run();
}

}  // namespace gcipu
