#include <cstring>

#include "common/base/names.hpp"
#include "common/files/peek.hpp"
#include "ctl/cmd/rack_tool/commands.hpp"
#include "ctl/machines/ssh/ssh_command.hpp"

namespace gcipu {
namespace {

constexpr int credentials_words = 4;
constexpr int one_day = 24 * 60 * 60;

/// What the command line gave.
RackOptions given;

/// The vendor's flags take passwords, and an upgrade would leave them in `ps` for an hour.
void hide_passwords(int argc, char** argv) {
  for (int at = 1; at < argc; ++at) {
    const std::string_view flag = argv[at];
    const int count = flag == "--ipum"                 ? ipum_words
                      : flag == "--global-credentials" ? credentials_words
                                                       : 0;
    if (count == 0 || at + count >= argc) continue;
    at += count;
    for (char* password : {argv[at - 2], argv[at]})
      std::fill_n(password, std::strlen(password), '*');
  }
}

Option unit_option() {
  return {"--unit UNIT",
          &given.selection.names,
          "Only these: numbers, ranges or serials",
          {.splits_at_commas = true}};
}

Option rack_option() {
  return {"--rack R", &given.selection.racks, "Only this rack's", {.words_each = 1}};
}

/// A verb that works on machines, and so has the options that choose them and log in to them.
Verb on_machines(const char* name, const char* help, const char* example,
                 const std::vector<Option>& own_options, const std::function<int(RackRun&)>& act) {
  const auto set_log_dir = [](const std::string& folder) {
    given.log_dir = folder;
    append(given.tool_flags, Words{"--log-dir", folder});
  };
  std::vector<Option> options{
      unit_option(),
      rack_option(),
      {"--ipum", &given.ipums, "", {.words_each = ipum_words}},
      {"--global-credentials", &given.global_credentials, "", {.words_in_all = credentials_words}},
      {"--log-dir", set_log_dir}};
  append(options, own_options);
  const auto run = [act] {
    RackRun chosen(given);
    return act(chosen);
  };
  return {name,    help, example,
          options, run,  "It also takes the vendor's --ipum, --global-credentials and --log-dir."};
}

/// A verb that the release's own tool carries out.
Verb by_release_tool(const char* name, const char* help, const char* example,
                     const std::vector<Option>& options) {
  return on_machines(name, help, example, options,
                     [name](RackRun& run) { return run_release_tool(run, name); });
}

/// An option of the vendor's, which is passed on to the release's tool with its value.
Option passed_on(const char* usage, const char* help, OptionRules rules = {}) {
  Option option{usage, {}, help, std::move(rules)};
  option.target = [name = option.name()](const std::string& value) {
    append(given.tool_flags, Words{name, value});
  };
  return option;
}

}  // namespace

Tool rack_tool() {
  given.credentials_file = environment("GCCTL_CREDENTIALS", default_credentials_path);
  given.socket = default_socket();

  const Option allow_disruption{"--allow-disruption", &given.allow_disruption,
                                "Consent to stopping running jobs"};
  const Option yes{"--yes", &given.yes, "Answer yes to every question"};
  const Option wait_for_jobs = wait_for_jobs_option(given.waits_for_jobs);
  const Option partition{"NAME", &given.partition, "The partition's name"};
  const Option version{"VERSION", &given.release, "As the list shows it"};
  const std::vector<Option> power_options{
      {"--hard", &given.power.hard, "Cut the power, with no shutdown first"},
      stagger_option(given.power),
      wait_for_jobs,
      {"--yes", &given.yes, "Do not ask first"}};
  const Option fan_out{
      "--fan-out N", &given.fan_out, "How many machines at once (32)", {.maximum = 256}};
  const OptionRules device{.is_required = true, .choices = {"gw", "bmc"}};
  const OptionRules seconds{.maximum = one_day};

  Tool tool{.name = "rack_tool", .hides_stray_words = true};
  // clang-format off
  tool.verbs = {
      {"", "Looks after the machines of an IPU-POD.", "status"},
      on_machines("status", "Show which parts answer, and their versions", "--show-json",
          {{"--show-json,--json", &given.show_json, "Print an array, with one item a machine"},
           {"--show-running-version", [] {}, "Versions are always shown"},
           {"--no-color", [] { setenv("NO_COLOR", "1", 1); }, "Never colour"}, fan_out},
          show_status),
      on_machines("power-on", "Power on, and wait for the machines", "--unit 2",
          {stagger_option(given.power)},
          [](RackRun& run) { return set_power(run, PowerVerb::on); }),
      on_machines("power-off", "Power off; the BMCs stay up", "--unit 2", power_options,
          [](RackRun& run) { return set_power(run, PowerVerb::off); }),
      on_machines("power-cycle", "Power off, and on again", "--unit 2", power_options,
          [](RackRun& run) { return set_power(run, PowerVerb::cycle); }),
      on_machines("run-command", "Run a command on each BMC or gateway", "-d gw -c uptime",
          {{"-c,--command", &given.command, "A shell command", {.is_required = true}},
           {"-d,--device", &given.device, "gw or bmc", device},
           {"--timeout S", &given.timeout_seconds, "Seconds for each machine (300)", seconds},
           fan_out},
          run_command),
      on_machines("install-key", "Let your SSH key in to each BMC and gateway",
          "--key ~/.ssh/id_ed25519.pub",
          {{"--key FILE", &given.key_file, "By default, the first in ~/.ssh"}, fan_out},
          install_key),
      on_machines("ssh", "Open a shell on one BMC or gateway", "2 gw",
          {{"UNIT", &given.shell_unit, "A number or a serial"},
           {"DEVICE", &given.device, "gw or bmc", device},
           {"COMMAND", &given.shell_command, "To run in place of a shell, after --"}},
          open_shell),
      on_machines("vipu-test", "Test the cluster's links", "--allow-disruption",
          {allow_disruption, yes, wait_for_jobs,
           {"--ipu-link-topology", &given.topology},
           {"--vipu-path", &given.vipu_path}},
          test_vipu),

      {.path = "partition", .help = "Share the pod's IPUs", .example = "list",
       .shown_by = "partition list"},
      {"partition list", "Show who has which IPUs, and what is free", "--json",
       {{"--json", &given.as_json, "Print JSON"}}, [] { return list_partitions(given); }},
      {"partition create", "Set some IPUs aside", "alice --size 8",
       {partition,
        {"--size N", &given.partition_size, "How many IPUs: 1, 2, 4, 8 and so on", {.is_required = true}},
        {"--json", &given.as_json, "Print the partition as JSON"}},
       [] { return create_partition(given); }},
      {"partition remove", "Free a partition's IPUs", "alice", {partition, allow_disruption, yes},
       [] { return remove_partition(given); }, "It asks first, unless you made the partition."},
      {"partition reset", "Reset its IPUs, as after a crashed job", "alice",
       {partition, allow_disruption, yes}, [] { return reset_partition(given); },
       "It asks first, unless you made the partition."},
      {"partition env", "Print the variables that point Poplar at it", "alice", {partition},
       [] { return print_partition_variables(given); }},

      {.path = "slurm", .help = "The hooks that slurmd runs", .example = "health-check",
       .note = "`gcctl export slurm` prints the lines that set them up."},
      {"slurm prolog", "Give a job its partition", "", {}, [] { return run_slurm_prolog(given); }},
      {"slurm epilog", "Remove it", "", {}, [] { return run_slurm_epilog(given); }},
      {"slurm health-check", "Drain or resume this node, and sweep up", "", {},
       [] { return run_slurm_health_check(given); }},

      {.path = "password", .help = "Change the machines' passwords", .example = "rotate"},
      {"password rotate", "Give each part a new random password; needs sudo", "-d bmc --unit 2",
       {{"-d,--device", &given.device, "gw or bmc; by default, both", {.choices = device.choices}},
        unit_option(), rack_option(), fan_out},
       [] { RackRun chosen(given); return rotate_passwords(chosen); },
       "The passwords go into the credentials file. If this is cut short, run it again."},

      {.path = "release", .help = "Keep releases of the machines' software", .example = "list",
       .shown_by = "release list"},
      {"release add", "Unpack one into ~/IPU-M_releases",
       "IPU_M_SW-2.6.0.tar.gz --upgrades-from 2.5.x",
       {{"SOURCE", &given.release, "A tarball, or a folder"},
        {"--upgrades-from V", &given.upgrades_from, "The starting versions in its release notes",
         {.splits_at_commas = true, .words_each = 1}},
        {"--sha256 SUM", &given.sha256, "Refuse a tarball with another checksum"},
        {"--shared", &given.is_shared, "For every member of gc-ipu; needs sudo"},
        {"--venv", &given.make_venv, "Install its requirements.txt, if need be"},
        {"--python-package P", &given.python_packages, "Install this for its tool",
         {.words_each = 1}}},
       [] { return add_release(given); }},
      {"release list", "List those at hand", "--json",
       {{"--json", &given.as_json, "Print an array"}}, [] { return list_releases(given); }},
      {"release use", "Choose the one that the pod is to run", "2.6.0", {version},
       [] { return use_release(given); }},
      {"release remove", "Delete one, with its logs", "2.5.0", {version},
       [] { return remove_release(given); }},

      on_machines("upgrade", "Bring the machines to the release in use", "--dry-run",
          {{"--release VERSION", &given.release, "This one, which is then in use"},
           {"--dry-run", &given.dry_run, "Show the plan, and stop"},
           allow_disruption, yes, wait_for_jobs,
           {"--allow-unchecked-path", &given.allow_unchecked_path,
            "The release notes allow this step"},
           {"--force", &given.force, "Write even if current, or unknown"},
           {"--order", &given.order, "one-first (the default), serial or parallel",
            {.choices = {"one-first", "serial", "parallel"}}},
           fan_out,
           {"--write-timeout S", &given.write_timeout,
            "Seconds until a writer is reported (7200)", seconds},
           {"--boot-timeout S", &given.boot_timeout,
            "Seconds for a machine to come back (900)", seconds},
           {"--unlock", &given.unlock, "Give up an upgrade that was cut short",
            {.excludes = "--dry-run"}},
           {"--json", &given.as_json, "Print the result as JSON"},
           passed_on("--component LIST", "Write only these"),
           {"--golden", [] { given.tool_flags.emplace_back("--golden"); },
            "Write the golden images"},
           passed_on("--gw-root-overlay DIR", "Files for each gateway's root", {.is_folder = true}),
           {"--sftp", [] { given.tool_flags.emplace_back("--sftp"); }, "Copy the images by SFTP"}},
          upgrade_machines),

      by_release_tool("bist", "Run the built-in self test", "--unit 2",
          {allow_disruption, yes, wait_for_jobs}),
      by_release_tool("bmc-factory-reset", "Reset each BMC to its factory settings", "--unit 2",
          {allow_disruption, yes, wait_for_jobs}),
      by_release_tool("hostname", "Name the machines ipum1, ipum2 and so on", "--unit 2", {}),
      by_release_tool("logging-server", "Send the machines' logs to a server",
          "--address 10.44.44.1 --port 514 --device gw",
          {passed_on("--address A", "The server, which the machines must reach"),
           passed_on("--port P", "Its port"),
           passed_on("--device D", "Whose logs")}),
      by_release_tool("update-root-overlay", "Copy files into each gateway's root",
          "--overlay ./root", {passed_on("--overlay DIR", "The files")}),
  };
  // clang-format on
  tool.intercept = [](int argc, char** argv) {
    if (const auto status = serve_ssh(argc, argv)) return status;
    const Words arguments(argv + 1, argv + argc);
    hide_passwords(argc, argv);
    return pass_on_foreign(arguments, given.socket);
  };
  return tool;
}

}  // namespace gcipu
