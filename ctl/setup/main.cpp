#include <cstdio>

#include "common/names.hpp"
#include "ctl/remote/ssh_helper.hpp"
#include "ctl/setup/steps.hpp"
#include "ctl/survey/service.hpp"
#include "ctl/terminal/command_line.hpp"
#include "ctl/vipu/partition_file.hpp"

namespace gcipu {
namespace {

void install(Session& session) {
  // A slip in the version should not wait for the scan.
  if (!session.options.release.empty())
    find_release(session.options.release, daemon_status().value_or(api::Status{}));
  set_up_host(session);
  if (session.options.dry_run) {
    if (session.options.rebuild_vipu) {
      session.announce({{"make the V-IPU agents, cluster and partition anew", {}}});
      if (!partition_files().empty()) session.require_consent({"the partition is removed"});
    }
    return session.console.say(
        "A dry run ends here: it does not look at the machines or V-IPU. `rack_tool upgrade "
        "--dry-run` shows what would be upgraded.");
  }
  for (const auto step : {resume_upgrade, restore_power, scan_pod, check_gateway_password,
                          pair_parts, upgrade_pod, set_up_vipu, show_pod})
    step(session);
}

int perform(const SetupOptions& options, void (*action)(Session&)) {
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
  session.finish_log();
  if (options.as_json) std::puts(to_text(session.result, 2).c_str());
  return status;
}

void add_shared_flags(CLI::App& command, SetupOptions& options) {
  command.add_flag("--non-interactive", options.non_interactive, "Ask nothing");
  command.add_flag("--allow-disruption", options.allow_disruption,
                   "Consent to stopping running jobs");
  command.add_flag("--dry-run", options.dry_run, "Check all, list the changes, and make none");
  command.add_flag("--json", options.as_json, "Print the result as JSON, with \"changed\"");
}

void add_install_flags(CLI::App& command, SetupOptions& options) {
  const auto add = [&](const char* flag, auto& value, const char* name, const char* help) {
    return command.add_option(flag, value, help)->type_name(name);
  };
  add("--count", options.count, "N", "How many IPU-Machines are attached");
  add("--subnet", options.subnet, "CIDR", "The pod's addresses, such as 10.44.44.0/24");
  add("--mgmt", options.mgmt, "DEV", "The link to the management cable");
  add("--rnic", options.rnic, "DEV", "An RDMA link; give one for each machine")->delimiter(',');
  auto* forward = command.add_flag_callback(
      "--forward", [&] { options.forward = true; }, "Open the machines' web ports");
  command
      .add_flag_callback(
          "--no-forward", [&] { options.forward = false; }, "Close them")
      ->excludes(forward);
  add("--ext-net-if", options.ext_net_if, "DEV", "The link to open them on");
  add("--credentials", options.credentials_file, "FILE", "A credentials.json with the passwords");
  add("--admin", options.admin, "USER", "Who joins gc-ipu; by default, who ran sudo");
  add("--timeout", options.timeout_seconds, "S", "How long to wait for the machines (900)");
  add("--master", options.master, "N", "The unit that runs the V-IPU controller (1)");
  add("--release", options.release, "VERSION", "The software for the machines, if not that in use");
  command.add_flag("--skip-upgrade", options.skip_upgrade, "Leave the machines' software as it is");
  command.add_flag("--allow-unchecked-path", options.allow_unchecked_path,
                   "The release notes allow the upgrade");
  auto* skip = command.add_flag("--skip-vipu", options.skip_vipu, "Bring up only the network");
  command.add_flag("--rebuild-vipu", options.rebuild_vipu, "Make the cluster and partition anew")
      ->excludes(skip);
  command.add_flag("--install-packages", options.install_packages,
                   "Install missing programs unasked");
  command.add_flag("--open-firewall", options.open_firewall,
                   "Add the pod's rules to firewalld or ufw");
  command.add_flag("--restart-networkd", options.restart_networkd,
                   "Restart an old systemd-networkd if need be");
}

}  // namespace
}  // namespace gcipu

int main(int argc, char** argv) try {
  using namespace gcipu;
  if (const auto status = serve_ssh(argc, argv)) return *status;
  SetupOptions options;
  CLI::App app("Sets up this host for a Direct Attach IPU-POD.", "direct-attach-setup");
  app.get_formatter()->column_width(30);
  app.set_version_flag("--version", product_version());
  app.require_subcommand(1);
  app.footer("Example:\n  sudo direct-attach-setup install");

  CLI::App& installing = *app.add_subcommand("install", "Set the host up, or change its answers");
  add_install_flags(installing, options);
  add_shared_flags(installing, options);
  installing.footer(
      "Example:\n  sudo direct-attach-setup install --non-interactive --count 2 \\\n"
      "    --subnet 10.44.44.0/24 --mgmt eno1 --rnic enp129s0f0 --rnic enp129s0f1");
  CLI::App& removing = *app.add_subcommand("uninstall", "Undo all that install did");
  add_shared_flags(removing, options);
  removing.footer("Example:\n  sudo direct-attach-setup uninstall");

  return run_tool(app, argc, argv, [&] {
    if (!(options.timeout_seconds >= 0)) {
      throw Error(ErrorKind::invalid_argument, "--timeout must be a number of seconds",
                  "give 0 or more");
    }
    return perform(options, installing.parsed() ? install : uninstall);
  });
} catch (const std::exception& error) {
  std::fprintf(stderr, "direct-attach-setup: %s\n", error.what());
  return 1;
}
