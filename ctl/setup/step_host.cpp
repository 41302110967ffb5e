#include <pwd.h>

#include <algorithm>

#include "common/files.hpp"
#include "common/host/netlink.hpp"
#include "common/names.hpp"
#include "common/text.hpp"
#include "ctl/setup/answers.hpp"
#include "ctl/setup/packages.hpp"
#include "ctl/setup/steps.hpp"
#include "ctl/survey/firewall.hpp"
#include "ctl/survey/service.hpp"
#include "ctl/system/interrupt.hpp"
#include "ctl/system/peek.hpp"
#include "ctl/vipu/partition_file.hpp"

namespace gcipu {
namespace {

void require_our_unit() {
  for (const char* prefix : {"/usr", "/usr/local", ""}) {
    const std::string unit = peek(fmt::format("{}/lib/systemd/system/{}", prefix, service_unit));
    if (unit.find("gc-ipu-networkd") != std::string::npos) return;
  }
  throw Error("the gc-ipu-network service is not installed",
              "install the package, and run this again");
}

void wait_until_unmanaged(const Words& links) {
  std::string holder;
  const bool released = poll_until(std::chrono::seconds(20), [&] {
    const Claims claims = read_claims(Netlink().dump());
    const std::string* held =
        find_where(links, [&](const std::string& l) { return claims.contains(l); });
    if (held != nullptr)
      holder = fmt::format("{} still manages {}", claims.at(*held).front().manager, *held);
    return held == nullptr;
  });
  if (!released)
    throw Error(holder,
                "find the file of its own that overrides ours, and take the link out of it");
}

class HostPlan {
 public:
  HostPlan(const Session& session, const Host& host, const Answers& answers)
      : session_(session),
        host_(host),
        answers_(answers),
        settings_(settings_from(answers.settings)),
        plan_(check_plan(to_text(answers.settings))) {
    release_links();
    write_settings();
    write_credentials();
    add_admin();
    if (has_vendor_unit()) replace_vendors_unit();
    run_service();
    switch_forwarding();
    remove_nat_rules();
  }

  Changes changes;
  bool restarts_networkd = false;

  bool settings_differ() const {
    return host_.is_vendors || host_.earlier.is_null() || settings_from(host_.earlier) != settings_;
  }

  Words disruptions() const {
    // With the daemon down and its addresses gone, no job can be running.
    const bool has_addresses = std::ranges::any_of(host_.pod_addresses, [&](const auto& entry) {
      const KernelLink* link = host_.kernel.find(entry.first);
      return link != nullptr && !link->addresses.empty();
    });
    if (!has_addresses) return {};
    Words all = plan_.disruptions;
    // Asked now, or a refusal later would leave the settings naming a master that has no cluster.
    if (!host_.earlier.is_null() &&
        settings_from(host_.earlier).master_unit != settings_.master_unit &&
        !partition_files().empty()) {
      all.push_back(fmt::format("the V-IPU controller moves to unit {}, with a new partition",
                                settings_.master_unit));
    }
    return all;
  }

 private:
  void release_links() {
    const Words names = pod_links(settings_);
    std::vector<KernelLink> links;
    for (const std::string& name : names) links.push_back(host_.port(name)->link);
    if (!host_.status || settings_differ()) {
      // First, since a manager that gives a link up may take it down.
      changes.push_back(
          {"give the pod " + join(names), [this, links](Receipt& receipt) {
             for (const KernelLink& link : links) {
               const std::vector<Prefix>& ours = plan_.addresses.at(link.name);
               receipt.note(
                   {.links = {{link.name,
                               {link.up, link.mtu, link.addresses, {ours.begin(), ours.end()}}}}});
             }
           }});
    }
    bool needs_reload =
        std::ranges::any_of(names, [&](auto& name) { return host_.claims.contains(name); });
    for (const ManagerFile& file : files_to_release(links)) {
      if (file.content && peek(file.path) == trim(*file.content)) continue;
      needs_reload = true;
      changes.push_back({file.description, [file](Receipt& receipt) {
                           file.content ? receipt.write_file(file.path, *file.content, 0644)
                                        : receipt.remove_file(file.path);
                         }});
    }
    restarts_networkd = networkd_must_restart(host_.claims, names);
    if (restarts_networkd)
      changes.push_back({"restart systemd-networkd", [](Receipt&) { restart_networkd(); }});
    if (!needs_reload) return;
    changes.push_back({"have any running network manager let go of them", [names](Receipt&) {
                         reload_managers();
                         wait_until_unmanaged(names);
                       }});
  }

  void write_settings() {
    if (!settings_differ()) return;
    needs_reload_ = true;
    changes.push_back(
        {fmt::format("write {}", default_settings_path), [this](Receipt& receipt) {
           // Comments do not survive, so the old text is kept.
           if (const auto old = read_file(default_settings_path, max_typed_file_bytes)) {
             receipt.write_file(fmt::format("{}.bak", default_settings_path), *old, 0644);
           }
           receipt.write_file(default_settings_path, to_text(answers_.settings, 2) + "\n", 0644);
         }});
  }

  void write_credentials() {
    const auto& text = answers_.credentials;
    if (!text) return;
    needs_reload_ = true;
    changes.push_back(writing_of_credentials(*text));
  }

  void add_admin() {
    const char* caller = std::getenv("SUDO_USER");
    const std::string user =
        session_.options.admin.empty() && caller != nullptr ? caller : session_.options.admin;
    if (user.empty() || user == "root") return;
    if (getpwnam(user.c_str()) == nullptr) {
      throw Error(ErrorKind::invalid_argument, "there is no user named " + printable(user),
                  "give another --admin");
    }
    if (contains(words_in(run({{"id", "--groups", "--name", user}}).out), admin_group)) return;
    changes.push_back(
        {fmt::format("add {} to the group {}, from their next login", user, admin_group),
         [user](Receipt& receipt) {
           receipt.note({.members = {user}});
           must_run({{"gpasswd", "--add", user, admin_group}});
         }});
  }

  void replace_vendors_unit() {
    const std::string backup = fmt::format("{}.vendor", vendor_unit_path);
    changes.push_back({"replace the vendor's service, and keep its unit as " + backup,
                       [backup](Receipt& receipt) {
                         receipt.note_service();
                         receipt.write_file(backup, peek(vendor_unit_path) + "\n", 0644);
                         receipt.remove_file(vendor_unit_path);
                         // Its own way of stopping may remove the addresses that jobs are using.
                         must_run({{"systemctl", "daemon-reload"}});
                         run({{"systemctl", "kill", "--signal=SIGKILL", service_unit}});
                         must_run({{"systemctl", "stop", service_unit}});
                       }});
  }

  static void note_daemons_files(Receipt& receipt) {
    receipt.note_path(default_state_dir);
    Words names = names_in(default_state_dir);
    append(names,
           std::array{"state.json", "state.json.bak", "config.json", "config.json.original"});
    for (const std::string& name : names)
      receipt.note_path(fmt::format("{}/{}", default_state_dir, name));
  }

  void run_service() {
    if (has_vendor_unit() || !has_systemd() || !service_is("enabled")) {
      changes.push_back({"enable gc-ipu-network.service", [](Receipt& receipt) {
                           receipt.note_service();
                           must_run({{"systemctl", "reenable", service_unit}});
                         }});
    }
    if (!host_.status) {
      changes.push_back(
          {"start gc-ipu-network.service", [](Receipt& receipt) {
             receipt.note_service();
             note_daemons_files(receipt);
             if (run({{"systemctl", "restart", service_unit}}).succeeded()) return;
             const auto said = run({{"journalctl", "-u", service_unit, "-n", "4", "-o", "cat"}});
             throw Error(
                 "the service did not start: " + printable(join(lines_of(said.out), " "), 600),
                 "see `journalctl -u gc-ipu-network`");
           }});
    }
    if (plan_.disruptions.empty() && !(host_.status && needs_reload_)) return;
    changes.push_back({"have the daemon apply the settings", [this](Receipt& receipt) {
                         receipt.note_service();
                         call_daemon(api::Reload{.allow_disruption = !plan_.disruptions.empty()});
                       }});
  }

  /// `gcctl forward` outranks the settings, and an answer given now outranks that.
  void switch_forwarding() {
    if (!answers_.forward) return;
    const bool wanted = *answers_.forward;
    if (host_.status && host_.status->forwarding.enabled == wanted) return;
    if (!host_.status && !exists(fmt::format("{}/state.json", default_state_dir))) return;
    changes.push_back({wanted ? "switch forwarding on" : "switch forwarding off",
                       [wanted](Receipt&) { call_daemon(api::SetForwarding{wanted}); }});
  }

  /// They would hide the relay, and keep the ports open after `gcctl forward disable`.
  void remove_nat_rules() {
    const auto find = [this] {
      return find_forwards(read_firewall(), forwarded_ports(settings_, host_.status),
                           settings_.subnet);
    };
    const size_t count = find().size();
    if (count == 0) return;
    changes.push_back({fmt::format("remove {} for the pod's web ports", counted(count, "NAT rule")),
                       [find](Receipt& receipt) {
                         for (const FirewallRule& rule : find()) {
                           receipt.note({.nat_rules = {rule.restoration}});
                           must_run({rule.removal});
                         }
                       }});
  }

  const Session& session_;
  const Host& host_;
  const Answers& answers_;
  Settings settings_;
  CheckedPlan plan_;
  bool needs_reload_ = false;
};

/// The restart also configures the uplink again, which may be how the admin reaches the host.
void require_consent_to_restart_networkd(Session& session) {
  session.console.say(
      "This systemd-networkd is too old to let go of a link without a restart. A restart can "
      "interrupt the host's other links, and your connection, for some seconds.",
      Tone::caution);
  session.console.require_consent(
      session.options.restart_networkd || session.options.dry_run, "Restart it?",
      Error("systemd-networkd holds a link of the pod, so nothing was changed",
            "when the host's other links can pause, run this again with --restart-networkd"));
}

void carry_out(Session& session, const HostPlan& plan) {
  if (plan.changes.empty()) return session.console.say("The host is set up already.");
  if (plan.settings_differ()) refuse_if_locked();
  session.announce(plan.changes);
  if (plan.restarts_networkd) require_consent_to_restart_networkd(session);
  session.require_consent(plan.disruptions());
  if (session.options.dry_run) return;
  const bool was_asked = !plan.disruptions().empty() && !session.options.allow_disruption;
  if (!was_asked) session.ask_to_go_on();
  try {
    for (const Change& change : plan.changes) session.make(change);
    check_interrupt();
  } catch (const std::exception& failure) {
    session.log(failure.what());
    session.roll_back();
    throw;
  }
}

}  // namespace

Change writing_of_credentials(const std::string& text) {
  return {fmt::format("write the passwords to {}", default_credentials_path),
          [text](Receipt& receipt) {
            receipt.write_file(default_credentials_path, text, 0640, admin_gid());
          }};
}

void set_up_host(Session& session) {
  if (!session.options.dry_run) require_our_unit();
  const Host host = survey_host();
  const Answers answers = gather_answers(session, host);
  Words programs{"gpasswd", "ssh"};
  // Without nft, some of the vendor's NAT rules could not be seen.
  if (host.is_vendors && has_nftables_chains()) programs.emplace_back("nft");
  require_programs(session, programs);
  const HostPlan plan(session, host, answers);
  if (session.options.dry_run && geteuid() != 0) {
    session.console.say("Without root, the firewall and the daemon's state cannot be read.",
                        Tone::caution);
  }
  carry_out(session, plan);

  const Settings settings = settings_from(answers.settings);
  const auto status = daemon_status();
  const bool forwards = answers.forward.value_or(status ? status->forwarding.enabled
                                                        : settings.allow_port_forwarding == true);
  open_firewall(session, settings, forwards);
}

}  // namespace gcipu
