#include <cstring>

#include "ctl/base/system/interrupt.hpp"
#include "ctl/cmd/rack_tool/rack_run.hpp"
#include "ctl/ops/password_rotation.hpp"
#include "ctl/sched/slurm_hooks.hpp"

namespace gcipu {
namespace {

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

Verb rotate_command() {
  static RotationOptions given;
  std::vector<Option> options = selection_options(given.selection);
  options.push_back(
      {"-d,--device", &given.device, "gw or bmc; by default, both", {.choices = {"gw", "bmc"}}});
  options.push_back(fan_out_option(given.fan_out));
  const auto rotate = [] {
    catch_interrupts();
    Console console(stdout);
    return rotate_passwords({}, given, console) ? 0 : 1;
  };
  return {"password rotate",
          "Give each part a new random password; needs sudo",
          "-d bmc --unit 2",
          options,
          rotate,
          "The passwords go into the credentials file. If this is cut short, run it again."};
}

}  // namespace

Tool rack_tool() {
  Tool tool{.name = "rack_tool", .hides_stray_words = true};
  tool.verbs = {{"", "Looks after the machines of an IPU-POD.", "status"}, status_command()};
  append(tool.verbs, machine_commands());
  append(tool.verbs, partition_commands());
  append(tool.verbs, repair_commands());
  // clang-format off
  append(tool.verbs, std::vector<Verb>{
      {.path = "slurm", .help = "The hooks that slurmd runs", .example = "health-check",
       .note = "`gcctl export slurm` prints the lines that set them up."},
      {"slurm prolog", "Give a job its partition", "", {}, run_slurm_prolog},
      {"slurm epilog", "Remove it", "", {}, run_slurm_epilog},
      {"slurm health-check", "Drain or resume this node, and sweep up", "", {},
       run_slurm_health_check},
      {.path = "password", .help = "Change the machines' passwords", .example = "rotate"},
      rotate_command()});
  // clang-format on
  append(tool.verbs, release_commands());
  tool.verbs.push_back(upgrade_command());
  append(tool.verbs, release_tool_commands());
  tool.intercept = [](int argc, char** argv) -> std::optional<int> {
    const Words arguments(argv + 1, argv + argc);
    hide_passwords(argc, argv);
    return pass_on_foreign(arguments);
  };
  return tool;
}

}  // namespace gcipu
