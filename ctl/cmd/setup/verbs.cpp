#include "ctl/cmd/setup/verbs.hpp"

#include "ctl/cmd/job_options.hpp"
#include "ctl/host/survey/service.hpp"
#include "ctl/machines/ssh/ssh_command.hpp"
#include "ctl/ops/install/steps.hpp"

namespace gcipu {
namespace {

std::vector<void (*)(Session&)> steps_after_host(const Settings& settings) {
  if (!settings.has_pod()) return {describe_to_schedulers, show_cards};
  if (settings.is_observer())
    return {scan_racks, admit_parts, wait_for_racks, describe_to_schedulers, show_pod};
  if (settings.is_switched()) {
    return {resume_upgrade, restore_power,          scan_racks,        admit_parts,
            walk_racks,     pair_gateways_by_power, wait_for_racks,    check_gateway_password,
            upgrade_pod,    set_up_host_vipu,       return_to_service, describe_to_schedulers,
            show_pod};
  }
  return {resume_upgrade, restore_power, scan_pod,          check_gateway_password, pair_parts,
          upgrade_pod,    set_up_vipu,   return_to_service, describe_to_schedulers, show_pod};
}

constexpr ValueCheck host_name{"an address or a host's name", [](const std::string& text) {
                                 const auto is_allowed = [](unsigned char c) {
                                   return std::isalnum(c) != 0 || c == '.' || c == '-';
                                 };
                                 return !text.empty() && text.size() < 64 &&
                                        std::ranges::all_of(text, is_allowed);
                               }};

void install(Session& session) {
  // A mistyped version is refused now, and not only after the scan.
  if (!session.options.release.version.empty())
    find_release(session.options.release.version, daemon_status().value_or(api::Status{}));
  set_up_host(session);
  if (session.options.consent.dry_run) return foresee_pod(session);
  for (const auto step : steps_after_host(load_settings(default_settings_path))) step(session);
}

void restore_pod(Session& session) {
  restore_host(session);
  if (session.options.consent.dry_run) return;
  for (const auto step : steps_after_host(load_settings(default_settings_path))) step(session);
}

int perform(const SetupOptions& options, void (*action)(Session&)) {
  if (!(options.timeout_seconds >= 0)) {
    throw Error(ErrorKind::invalid_argument, "--timeout must be a number of seconds",
                "give 0 or more");
  }
  Session session(options);
  int status = 0;
  try {
    session.begin();
    action(session);
  } catch (const Error& error) {
    print_error("direct-attach-setup", error);
    session.log(fmt::format("failed: {}. Fix: {}", error.what(), error.fix()));
    session.result["error"] = error_json(error);
    status = exit_status_for(error);
  }
  session.finish();
  return status;
}

}  // namespace

Tool direct_attach_setup() {
  static SetupOptions given;
  const std::vector<Option> shared = with_consent(
      given.consent, {{"--non-interactive", &given.non_interactive, "Ask nothing"},
                      {"--json", &given.as_json, "Print the result as JSON, with \"changed\""}});
  // clang-format off
  std::vector<Option> for_install{
      {"--fabric KIND", &given.answers.fabric, "direct, switched, or none for PCIe IPUs alone",
       {.choices = {"direct", "switched", "none"}}},
      {"--role ROLE", &given.answers.role, "When switched: manager, or observer to change nothing",
       {.choices = {"manager", "observer"}}},
      {"--count N", &given.answers.count, "How many IPU-Machines are attached"},
      {"--subnet CIDR", &given.answers.subnet, "The pod's addresses, such as 10.44.44.0/24"},
      {"--mgmt DEV", &given.answers.mgmt, "The link to the management cable"},
      {"--rnic DEV", &given.answers.rnic, "An RDMA link: one for each machine, or one to the switch",
       {.splits_at_commas = true}},
      {"--forward", [] { given.answers.forward = true; }, "Open the machines' web ports"},
      {"--no-forward", [] { given.answers.forward = false; }, "Close them", {.excludes = "--forward"}},
      {"--ext-net-if DEV", &given.answers.ext_net_if, "The link to open them on"},
      {"--settings FILE", &given.answers.settings_file, "A JSON file of keys to put in the settings"},
      {"--credentials FILE", &given.answers.credentials_file, "A credentials.json with the passwords"},
      {"--admin USER", &given.host.admin, "Who joins gc-ipu; by default, who ran sudo"},
      {"--timeout S", &given.timeout_seconds, "How long to wait for the machines (900)"},
      {"--admit", &given.admit, "When switched: every BMC found may be sent the password"},
      {"--master N", &given.answers.master, "The unit that runs the V-IPU controller (1)"},
      {"--release VERSION", &given.release.version, "The software for the machines, if not that in use"},
      {"--skip-upgrade", &given.release.skip_upgrade, "Leave the machines' software as it is"},
      {"--allow-unchecked-path", &given.release.allow_unchecked_path,
       "The release notes allow the upgrade"},
      {"--skip-vipu", &given.vipu.skip, "Bring up only the network"},
      {"--rebuild-vipu", &given.vipu.rebuild, "Make the cluster and partition anew",
       {.excludes = "--skip-vipu"}},
      {"--no-partition", &given.vipu.no_partition, "Leave the pod free for a scheduler",
       {.excludes = "--skip-vipu"}},
      {"--partition", &given.vipu.partition, "Undo that, and make the partition p",
       {.excludes = "--no-partition"}},
      {"--controller HOST", &given.vipu.controller, "On an observer: the manager's address",
       {.check = host_name}},
      {"--kubernetes", &given.vipu.kubernetes, "Write Node Feature Discovery's file"},
      {"--serve-time", &given.host.serve_time, "Have chrony give the machines the time"},
      {"--collect-logs", &given.host.collect_logs, "Have rsyslog take the machines' logs"},
      {"--install-packages", &given.host.install_packages, "Install missing programs unasked"},
      {"--open-firewall", &given.host.open_firewall, "Add the pod's rules to firewalld or ufw"},
      {"--restart-networkd", &given.host.restart_networkd,
       "Restart an old systemd-networkd if need be"}};
  // clang-format on
  append(for_install, shared);
  std::vector<Option> for_import{
      {"FILE", &given.file, "A dhcpd.conf, a dnsmasq.conf or a CSV"},
      {"--mgmt DEV", &given.answers.mgmt, "The link to the management switch"},
      {"--rnic DEV", &given.answers.rnic, "The link to the RDMA switch", {.words_each = 1}}};
  append(for_import, shared);
  std::vector<Option> for_restore{
      {"FILE", &given.file, "What `backup` made"},
      {"--mgmt DEV", &given.answers.mgmt, "The management link, if it is not found"},
      {"--rnic DEV",
       &given.answers.rnic,
       "The RDMA links, if they are not found",
       {.splits_at_commas = true, .words_each = 1}}};
  append(for_restore, filtered(for_install, [](const Option& option) {
           return contains(Words{"--ext-net-if", "--admin", "--timeout", "--skip-vipu",
                                 "--serve-time", "--collect-logs", "--install-packages",
                                 "--open-firewall", "--restart-networkd"},
                           option.name());
         }));
  append(for_restore, shared);
  std::vector<Option> for_backup{{"FILE", &given.file, "A new .tar.gz"}};
  append(for_backup, shared);
  // A verb with no question to ask needs no terminal.
  static const auto unasked = [] {
    given.non_interactive = true;
    return given;
  };

  Tool tool{.name = "direct-attach-setup", .needs_sudo = true, .hides_stray_words = true};
  tool.verbs = {
      {"", "Sets up this host for an IPU-POD, Direct Attach or switched.", "install"},
      {"install", "Set the host up, or change its answers",
       "--non-interactive --count 2 \\\n"
       "    --subnet 10.44.44.0/24 --mgmt eno1 --rnic enp129s0f0 --rnic enp129s0f1",
       for_install, [] { return perform(given, install); }},
      {"import", "Take the machines' places from a DHCP server's file, or a CSV of labels",
       "/etc/dhcp/dhcpd.conf --dry-run", for_import,
       [] { return perform(unasked(), import_file); }},
      {"backup", "Save all that another host needs to take this pod on", "pod.tar.gz", for_backup,
       [] { return perform(unasked(), back_up); }},
      {"restore", "Take a pod on from a backup; no machine's address changes", "pod.tar.gz",
       for_restore,
       [] {
         given.release.skip_upgrade = true;
         return perform(given, restore_pod);
       }},
      {"uninstall", "Undo all that install did", "", shared,
       [] { return perform(given, uninstall); }}};
  return tool;
}

}  // namespace gcipu
