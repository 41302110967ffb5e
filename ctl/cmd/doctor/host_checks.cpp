#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "common/base/names.hpp"
#include "common/files/peek.hpp"
#include "common/host/exposure.hpp"
#include "common/host/link_use.hpp"
#include "common/settings/credentials.hpp"
#include "common/text/text.hpp"
#include "ctl/cmd/doctor/checks.hpp"
#include "ctl/host/survey/service.hpp"
#include "ctl/host/survey/sockets.hpp"

namespace gcipu {
namespace {

std::set<int> link_indexes(const Facts& facts) {
  const auto indexes = transformed(facts.links(), &KernelLink::index);
  return {indexes.begin(), indexes.end()};
}

void check_service(const Facts& facts, Faults& /*faults*/) {
  if (!facts.status_if_running) {
    throw Error("the daemon does not answer",
                "run `systemctl restart gc-ipu-network`; if it stops again, `journalctl -u "
                "gc-ipu-network` says why");
  }
  if (has_systemd() && service_is("active") && !service_is("enabled"))
    throw Error("the service will not start at the next boot",
                "run `systemctl enable gc-ipu-network`");
}

void check_settings(const Facts& facts, Faults& /*faults*/) {
  if (facts.settings_fault) throw Error(*facts.settings_fault);
  if (!facts.status_if_running && access(default_credentials_path, R_OK) == 0)
    load_credentials(default_credentials_path);
}

void check_routes(const Facts& facts, Faults& faults) {
  if (facts.status_if_running) return;
  facts.require_manager();
  const Prefix subnet = facts.settings().subnet;
  if (const auto route = find_overlap(subnet, link_indexes(facts), facts.kernel)) {
    faults.push_back(
        {fmt::format("{} overlaps {}", subnet, *route),
         "choose another subnet with `direct-attach-setup install`, or remove that route"});
  }
}

void check_exposure(const Facts& facts, Faults& faults) {
  const std::set<int> ours = link_indexes(facts);
  if (facts.status_if_running) return;
  if (geteuid() != 0) throw CannotCheck{"only root can read the firewall"};
  if (!firewall_allows_routing(facts.kernel)) return;
  if (const auto warning = find_exposure(facts.kernel, ours))
    faults.push_back({warning->message, warning->fix});
}

void check_ports(const Facts& facts, Faults& faults) {
  if (facts.status_if_running) return;
  for (const uint16_t port : forwarded_ports(facts.settings(), std::nullopt)) {
    for (const Listener& other : listeners_on("tcp", port)) {
      faults.push_back({fmt::format("{} listens on port {}", other.program, port),
                        "stop it before you switch forwarding on"});
    }
  }
}

/// The daemon hears other servers on the wire, but cannot hear one that runs on this host.
void check_dhcp_servers(const Facts& facts, Faults& faults) {
  facts.require_manager();
  std::set<std::string> causes;
  for (const Listener& server : listeners_on("udp", 67)) {
    for (const KernelLink* link : facts.links()) {
      const auto names_link = [&](const std::string& word) {
        return word == link->name || word.ends_with("=" + link->name);
      };
      if (std::ranges::any_of(server.arguments, names_link) ||
          find_by(link->addresses, &Prefix::address, server.address))
        causes.insert(fmt::format("{} on this host serves DHCP on {}", server.program, link->name));
    }
  }
  for (const std::string& cause : causes)
    faults.push_back({cause, "stop it, or take that link out of its configuration"});
  // With no daemon, nothing has listened on the wire, so the check is skipped and does not pass.
  if (faults.empty()) facts.status();
}

void check_vendor_unit(const Facts& /*facts*/, Faults& faults) {
  if (!has_vendor_unit()) return;
  faults.push_back({fmt::format("{} is the vendor's, and hides ours", vendor_unit_path),
                    "take over from it with `direct-attach-setup install`"});
}

void check_rack_tool(const Facts& /*facts*/, Faults& faults) {
  std::set<std::string> users;
  if (const passwd* caller = getpwuid(getuid())) users.insert(caller->pw_name);
  if (const char* caller = std::getenv("SUDO_USER")) users.insert(caller);
  if (const group* admins = getgrnam(admin_group)) {
    for (char** name = admins->gr_mem; *name != nullptr; ++name) users.insert(*name);
  }
  for (const std::string& user : users) {
    const passwd* account = getpwnam(user.c_str());
    if (account == nullptr) continue;
    const std::string link = fmt::format("{}/.local/bin/rack_tool", account->pw_dir);
    std::error_code no_link;
    if (std::filesystem::read_symlink(link, no_link).filename() != "rack_tool.py") continue;
    faults.push_back(
        {fmt::format("{} leads to the vendor's rack_tool, and hides ours from {}", link, user),
         fmt::format("run `rm {}`", shell_word(link))});
  }
}

/// The daemon cannot see /dev, so this is the one thing that it leaves to us.
void check_cards(const Facts& facts, Faults& faults) {
  for (const api::Card& card : facts.status().cards) {
    if (!card.device_node || exists(*card.device_node)) continue;
    faults.push_back({fmt::format("the PCIe IPU at {} should have {}, which is not there",
                                  printable(card.address), printable(*card.device_node)),
                      "run `sudo udevadm trigger`, or load ipu_driver again"});
  }
}

}  // namespace

std::vector<Check> host_checks() {
  return {
      {"service", "the daemon runs, and starts at boot", check_service},
      {"settings",
       "the settings and credentials are valid and in force",
       check_settings,
       {warn.settings_refused.code, warn.change_pending.code, warn.credentials_exposed.code,
        warn.no_master.code}},
      {"vendor-unit", "no vendor's unit hides ours", check_vendor_unit},
      {"rack-tool", "no vendor's link hides our rack_tool", check_rack_tool},
      {"route-overlap",
       "no other route covers the pod's addresses",
       check_routes,
       {warn.route_overlap.code}},
      {"pod-exposed",
       "the host routes nothing into the pod",
       check_exposure,
       {warn.pod_exposed.code}},
      {"port-in-use", "no other program has our ports", check_ports, {warn.port_in_use.code}},
      {"other-dhcp-server",
       "no other DHCP server answers on the pod's links",
       check_dhcp_servers,
       {warn.other_dhcp_server.code}},
  };
}

std::vector<Check> card_checks() {
  return {{"cards",
           "each PCIe IPU has its driver, its node and all its lanes",
           check_cards,
           {warn.card_missing.code, warn.card_without_driver.code, warn.card_without_node.code,
            warn.card_narrow.code, warn.no_cards.code}}};
}

}  // namespace gcipu
