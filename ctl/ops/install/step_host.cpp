#include <pwd.h>

#include "common/files/peek.hpp"
#include "common/host/link_use.hpp"
#include "common/host/netlink.hpp"
#include "common/text/text.hpp"
#include "ctl/base/system/interrupt.hpp"
#include "ctl/base/system/timekeeper.hpp"
#include "ctl/host/packages.hpp"
#include "ctl/host/survey/firewall.hpp"
#include "ctl/ops/install/plans.hpp"
#include "ctl/ops/install/steps.hpp"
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

/// Offers to install the programs that are missing, and throws Error if that is refused.
void require_programs(Session& session, const Host& host) {
  Words programs{"gpasswd", "ssh"};
  // Without nft, some of the vendor's NAT rules could not be seen.
  if (host.is_vendors && has_nftables_chains()) programs.emplace_back("nft");
  std::erase_if(programs, [](const std::string& name) { return find_program(name).has_value(); });
  if (programs.empty()) return;

  const std::string cause = "this host lacks " + join(programs);
  const std::vector<Command> commands = commands_to_install(programs);
  if (commands.empty()) throw Error(cause, advice_to_install(programs));
  const Change install{"install " + join(packages_with(programs)), [&](Receipt&) {
                         for (size_t i = 0; i + 1 < commands.size(); ++i) run(commands[i]);
                         must_run(commands.back());
                       }};
  if (!session.offer({install}, session.options.host.install_packages, "Install that now?"))
    throw Error(cause, advice_to_install(programs) + ", or give --install-packages");
}

std::string find_new_admin(std::string user) {
  if (user.empty()) user = environment("SUDO_USER");
  if (user.empty() || user == "root") return {};
  if (getpwnam(user.c_str()) == nullptr) {
    throw Error(ErrorKind::invalid_argument, "there is no user named " + printable(user),
                "give another --admin");
  }
  return contains(words_in(run({{"id", "--groups", "--name", user}}).out), admin_group) ? "" : user;
}

/// These rules would hide the relay, and keep the ports open after `gcctl forward disable`.
std::vector<FirewallRule> nat_rules_for(const Host& host, const Settings& settings) {
  if (settings.fabric != api::FabricKind::direct) return {};
  return find_forwards(read_firewall(), forwarded_ports(settings, host.status), settings.subnet);
}

HostFacts find_host_facts(const Host& host, const Json& answers, const std::string& admin) {
  const Settings settings = settings_from(answers);
  const Words names = links_to_release(host, settings);
  const auto links = transformed(names, [&](auto& name) { return host.port(name)->link; });
  HostFacts facts{
      .checked = check_plan(to_text(answers)),
      .manager_files = links.empty() ? std::vector<ManagerFile>() : files_to_release(links),
      .networkd_must_restart = networkd_must_restart(host.claims, names),
      .new_admin = find_new_admin(admin),
      .has_vendor_unit = has_vendor_unit(),
      .is_enabled = has_systemd() && service_is("enabled"),
      .has_state_file = exists(fmt::format("{}/state.json", default_state_dir)),
      .has_partition_file = !partition_files().empty(),
      .nat_rules = nat_rules_for(host, settings).size()};
  for (const SiteDhcp& server : host.servers_to_stop(settings))
    append(facts.takeover_moves, check_takeover(server, settings, host.kernel));
  std::erase_if(facts.manager_files, [](const ManagerFile& file) {
    return file.content && peek(file.path) == trim(*file.content);
  });
  return facts;
}

bool changes_settings(const Host& host, const Settings& settings) {
  return host.is_vendors || host.earlier.is_null() || settings_from(host.earlier) != settings;
}

void release_links(const Words& links) {
  reload_managers();
  std::string holder;
  const auto all_are_free = [&] {
    const Claims claims = read_claims(Netlink().dump());
    const auto* held = find_where(links, [&](const std::string& l) { return claims.contains(l); });
    if (held != nullptr) holder = claims.at(*held).front().manager + " still manages " + *held;
    return held == nullptr;
  };
  if (poll_until(std::chrono::seconds(20), all_are_free)) return;
  throw Error(holder, "find the file of its own that overrides ours, and take the link out of it");
}

std::string vendor_unit_backup() { return fmt::format("{}.vendor", vendor_unit_path); }

void replace_vendor_unit(Receipt& receipt) {
  receipt.note_service();
  receipt.write_file(vendor_unit_backup(), peek(vendor_unit_path) + "\n", 0644);
  receipt.remove_file(vendor_unit_path);
  // The service is killed, because its own way of stopping may remove addresses that jobs use.
  must_run({{"systemctl", "daemon-reload"}});
  run({{"systemctl", "kill", "--signal=SIGKILL", service_unit}});
  must_run({{"systemctl", "stop", service_unit}});
}

void stop_dhcp_server(Receipt& receipt, const std::string& unit) {
  receipt.note({.dhcp_servers = {{unit, service_is("enabled", unit)}}});
  must_run({{"systemctl", "disable", unit}});
  must_run({{"systemctl", "stop", unit}});
}

void start_service(Receipt& receipt) {
  receipt.note_service();
  receipt.note_daemons_files();
  if (run({{"systemctl", "restart", service_unit}}).succeeded()) return;
  const auto said = run({{"journalctl", "-u", service_unit, "-n", "4", "-o", "cat"}});
  throw Error("the service did not start: " + printable(join(lines_of(said.out), " "), 600),
              "see `journalctl -u gc-ipu-network`");
}

void change_host(Session& session, const Host& host, const Answers& answers) {
  const SetupOptions& options = session.options;
  const Settings settings = settings_from(answers.settings);
  const HostFacts facts = find_host_facts(host, answers.settings, options.host.admin);
  if (options.consent.dry_run && geteuid() != 0)
    session.console.warn(
        settings.is_switched()
            ? "Without root, the firewall, the daemon's state and any DHCP server cannot be seen."
            : "Without root, the firewall and the daemon's state cannot be read.");
  const Changes changes = plan_host(host, answers, facts);
  if (changes.empty()) return session.console.say("The host is set up already.");
  if (changes_settings(host, settings)) refuse_if_locked();
  session.announce(changes);
  if (facts.networkd_must_restart) {
    session.console.warn(
        "This systemd-networkd is too old to let go of a link without a restart. A restart can "
        "interrupt the host's other links, and your connection, for some seconds.");
    session.console.require_consent(
        options.host.restart_networkd || options.consent.dry_run, "Restart it?",
        Error("systemd-networkd holds a link of the pod, so nothing was changed",
              "when the host's other links can pause, run this again with --restart-networkd"));
  }
  const Words disruptions = host_disruptions(host, settings, facts);
  // No question may keep the pod drained, and a user who is asked for consent is not asked twice.
  const Consent& consent = options.consent;
  if (!consent.dry_run && (disruptions.empty() || consent.is_given() || consent.waits_for_jobs))
    session.ask_to_go_on();
  session.require_consent("change the host", disruptions);
  if (consent.dry_run) return;
  try {
    for (const Change& change : changes) session.make(change);
    check_interrupt();
  } catch (const std::exception& failure) {
    session.log(failure.what());
    session.roll_back();
    throw;
  }
}

}  // namespace

Words links_to_release(const Host& host, const Settings& settings) {
  return filtered(pod_links(settings), [&](const std::string& name) {
    if (!settings.is_switched()) return true;
    const KernelLink& link = host.port(name)->link;
    const auto claims = value_or_empty(host.claims, name);
    // A manager that lets go of a link may take the link's addresses with it.
    return !settings.is_observer() && is_physical(link) &&
           find_other_use(link, settings.slices.at(name), host.kernel).reason.empty() &&
           std::ranges::all_of(claims, [&](const Claim& claim) {
             return claim.use.empty() && link.addresses.empty();
           });
  });
}

Changes plan_host(const Host& host, const Answers& answers, const HostFacts& facts) {
  Changes changes;
  const auto add = [&](bool is_needed, std::string what, std::function<void(Receipt&)> make) {
    if (is_needed) changes.push_back({std::move(what), std::move(make)});
  };
  const Settings settings = settings_from(answers.settings);
  const bool has_new_settings = changes_settings(host, settings);
  const Words links = pod_links(settings);

  // The links are noted first, since a manager that gives a link up may take it down.
  add(settings.has_pod() && !settings.is_observer() && (!host.status || has_new_settings),
      settings.is_switched() ? "see that " + join(links, " and ") + " have the pod's addresses"
                             : "give the pod " + join(links),
      [&, links](Receipt& receipt) {
        for (const std::string& name : links) {
          const KernelLink& link = host.port(name)->link;
          const std::vector<Prefix>& ours = facts.checked.addresses.at(name);
          receipt.note({.links = {{name, link.up, link.mtu, link.addresses, ours}}});
        }
      });
  for (const ManagerFile& file : facts.manager_files) {
    add(true, file.description, [&](Receipt& receipt) {
      file.content ? receipt.write_file(file.path, *file.content, 0644)
                   : receipt.remove_file(file.path);
    });
  }
  add(facts.networkd_must_restart, "restart systemd-networkd", [](auto&) { restart_networkd(); });
  const auto is_managed = [&](const std::string& link) { return host.claims.contains(link); };
  const Words released = links_to_release(host, settings);
  add(!facts.manager_files.empty() || std::ranges::any_of(released, is_managed),
      "have any running network manager let go of them",
      [released](auto&) { release_links(released); });

  add(has_new_settings, fmt::format("write {}", default_settings_path),
      [&](Receipt& receipt) { write_settings(receipt, answers.settings); });
  if (answers.credentials) changes.push_back(answers.write_credentials());
  append(changes, answers.restored);
  add(!facts.new_admin.empty(),
      fmt::format("add {} to the group {}, from their next login", facts.new_admin, admin_group),
      [&](Receipt& receipt) {
        receipt.note({.members = {facts.new_admin}});
        must_run({{"gpasswd", "--add", facts.new_admin, admin_group}});
      });

  add(facts.has_vendor_unit,
      "replace the vendor's service, and keep its unit as " + vendor_unit_backup(),
      replace_vendor_unit);
  add(facts.has_vendor_unit || !facts.is_enabled, "enable gc-ipu-network.service",
      [](Receipt& receipt) {
        receipt.note_service();
        must_run({{"systemctl", "reenable", service_unit}});
      });
  for (const SiteDhcp& server : host.servers_to_stop(settings)) {
    add(true,
        fmt::format("stop and disable {}{}, and serve its addresses in its place", server.service,
                    server.inventory.serves_dns ? ", with its DNS" : ""),
        [unit = server.service](Receipt& receipt) { stop_dhcp_server(receipt, unit); });
  }
  add(!host.status, "start gc-ipu-network.service", start_service);
  const bool disrupts = !facts.checked.disruptions.empty();
  add(disrupts || (host.status && (has_new_settings || answers.credentials ||
                                   !host.servers_to_stop(settings).empty())),
      "have the daemon apply the settings", [disrupts](Receipt& receipt) {
        receipt.note_service();
        call_daemon(api::Reload{.allow_disruption = disrupts});
      });

  // The daemon's state holds what `gcctl forward` last chose, but an answer given now outranks it.
  if (const auto wanted = answers.forward) {
    add(host.status ? host.status->forwarding.enabled != *wanted : facts.has_state_file,
        *wanted ? "switch forwarding on" : "switch forwarding off",
        [wanted](auto&) { call_daemon(api::SetForwarding{*wanted}); });
  }
  add(facts.nat_rules > 0,
      fmt::format("remove {} for the pod's web ports", counted(facts.nat_rules, "NAT rule")),
      [&, settings](Receipt& receipt) {
        for (const FirewallRule& rule : nat_rules_for(host, settings)) {
          receipt.note({.nat_rules = {rule.restoration}});
          must_run({rule.removal});
        }
      });
  return changes;
}

Words host_disruptions(const Host& host, const Settings& settings, const HostFacts& facts) {
  // With the daemon down and its addresses gone, no job can be running.
  const bool has_addresses = std::ranges::any_of(host.pod_addresses, [&](const auto& entry) {
    const KernelLink* link = host.kernel.find(entry.first);
    return link != nullptr && !link->addresses.empty();
  });
  Words all = facts.takeover_moves;
  if (!has_addresses) return all;
  append(all, facts.checked.disruptions);
  // This is asked now, since a later refusal would leave settings whose master has no cluster.
  if (facts.has_partition_file && !host.earlier.is_null() &&
      settings_from(host.earlier).master_unit != settings.master_unit) {
    all.push_back(fmt::format("the V-IPU controller moves to unit {}, with a new partition",
                              settings.master_unit));
  }
  return all;
}

void set_up_host(Session& session) {
  if (!session.options.consent.dry_run) require_our_unit();
  const Host host = survey_host();
  apply_answers(session, host, gather_answers(session.options.answers, host, session.console));
}

void apply_answers(Session& session, const Host& host, Answers answers) {
  require_services(session.options.host);
  const bool has_pod = settings_from(answers.settings).has_pod();
  if (has_pod) require_programs(session, host);
  change_host(session, host, answers);
  if (!has_pod) return;
  offer_services(session, host, answers.settings);

  const Settings settings = settings_from(answers.settings);
  const auto status = daemon_status();
  const bool forwards = answers.forward.value_or(status ? status->forwarding.enabled
                                                        : settings.allow_port_forwarding == true);
  open_firewall(session, settings, forwards);
}

}  // namespace gcipu
