#include "ctl/machines/release/tool.hpp"

#include <filesystem>
#include <set>

#include "common/base/containers.hpp"
#include "common/base/names.hpp"
#include "common/files/peek.hpp"
#include "ctl/base/system/interrupt.hpp"
#include "ctl/base/system/locale.hpp"
#include "ctl/host/packages.hpp"

namespace gcipu {
namespace {

std::string environment_of(const Release& release) { return release.folder + "/gc-ipu-venv"; }

std::string python_of(const Release& release) {
  std::string own = environment_of(release) + "/bin/python3";
  if (exists(own)) return own;
  const auto python = find_program("python3");
  if (!python) throw Error("a release's tool needs Python 3", advice_to_install({"python3"}));
  return *python;
}

Command run_as(const Account& owner, const Release& release, const Words& words) {
  const Account caller = calling_account();
  if (owner.uid == 0 && caller.uid != 0 && !release.is_shared()) {
    throw Error(ErrorKind::not_permitted,
                release.folder + " belongs to root, and a release's code is not run as root",
                fmt::format("run `sudo chown -R {}: {}`", caller.name, shell_word(release.folder)));
  }
  // In the C locale, Python 3.6 fails on any text that is not ASCII.
  Command command{.words = words, .environment = {fmt::format("LC_ALL={}", utf8_locale())}};
  if (geteuid() == owner.uid) return command;
  if (geteuid() != 0) {
    throw Error(
        ErrorKind::not_permitted,
        fmt::format("{} belongs to {}, and its code runs only as them", release.folder, owner.name),
        fmt::format("run this as {}, or with sudo; or share one with `sudo rack_tool release add "
                    "--shared TARBALL`",
                    owner.name));
  }
  command.account = owner;
  append(command.environment,
         Words{"HOME=" + owner.home, "USER=" + owner.name, "LOGNAME=" + owner.name});
  return command;
}

/// Only expectedVersions.ipumSoftware is documented, so any other ipumSoftware is taken.
void find_versions(const Json& value, std::set<Version>& found) {
  if (!value.is_structured()) return;
  for (auto it = value.begin(); it != value.end(); ++it) {
    const std::string key = value.is_object() ? lower_case(it.key()) : "";
    if (key.find("expected") != std::string::npos) continue;
    if (key == "ipumsoftware" && it->is_string()) {
      if (const auto version = Version::find_in(it->get<std::string>())) found.insert(*version);
    }
    find_versions(*it, found);
  }
}

}  // namespace

Command tool_command(const Release& release, const Words& arguments, ToolOutput output) {
  Command command =
      run_as(release.user(), release, {python_of(release), "-u", own_program("release-launcher")});
  if (output == ToolOutput::blotted) command.words.emplace_back("--blotted");
  if (output == ToolOutput::logged) command.words.emplace_back("--logged");
  command.side_input = release.tool() + '\0';
  for (const std::string& word : arguments) command.side_input += word + '\0';
  return command;
}

Words machine_flag(const Rack& rack, const api::Unit& unit, const std::string& name) {
  Remote bmc = rack.part_of(unit, api::Role::bmc);
  Remote gateway = rack.part_of(unit, api::Role::gateway);
  for (const Remote* part : {&bmc, &gateway}) {
    if (part->address.empty()) throw Error(part->name + " is not known", "see `gcctl status`");
    part->require_password();
  }
  Words flag{"--ipum", name.empty() ? fmt::format("ipum{}", *bmc.unit) : name, bmc.address,
             gateway.address};
  for (const Login& login : {bmc.working_login(), gateway.working_login()})
    append(flag, Words{login.username, login.password});
  return flag;
}

LacksModule::LacksModule(const Release& release, const std::string& name)
    : Error(fmt::format("the tool of release {} lacks the Python module {}", release.version, name),
            fmt::format("run `rack_tool release add {} {}`", shell_word(release.folder),
                        requirements_of(release) ? "--venv" : "--python-package NAME")),
      module(name) {}

void check_tool_starts(const Release& release) {
  Command trial = tool_command(release, {"--help"});
  trial.interruptible = true;
  const Finished finished = run(trial);
  if (finished.succeeded()) return;
  const Words lines = lines_of(trim(finished.err.empty() ? finished.out : finished.err));
  const std::string last =
      lines.empty() ? fmt::format("exit status {}", finished.status) : lines.back();
  if (const Words parts = split(last, '\'');
      last.starts_with("ModuleNotFoundError: No module named") && parts.size() == 3) {
    throw LacksModule(release, printable(split(parts[1], '.').front()));
  }
  throw Error(fmt::format("the tool of release {} does not start: {}", release.version.str(),
                          printable(last, 300)),
              fmt::format("see what `python3 {} --help` needs", shell_word(release.tool())));
}

std::optional<std::string> requirements_of(const Release& release) {
  for (const char* place : {"/maintenance_tools", ""}) {
    std::string path = fmt::format("{}{}/requirements.txt", release.folder, place);
    if (exists(path)) return path;
  }
  return std::nullopt;
}

void install_packages(const Release& release, const Words& pip_arguments) {
  // With -I, Python does not look for these modules in the current folder.
  const std::string folder = environment_of(release);
  if (!exists(folder + "/bin/pip") &&
      !run(run_as(release.owner(), release,
                  {"python3", "-I", "-m", "venv", "--system-site-packages", folder}))
           .succeeded()) {
    const FilesAs files(release.owner());
    std::filesystem::remove_all(folder);
    throw Error("Python could not make a virtual environment in " + release.folder,
                advice_to_install({"python3 -m venv"}) + ", and try again");
  }
  Command pip =
      run_as(release.owner(), release, {python_of(release), "-I", "-m", "pip", "install"});
  append(pip.words, pip_arguments);
  pip.limit = std::chrono::minutes(30);
  pip.interruptible = true;
  must_run(pip);
}

std::optional<Version> running_release_in(const std::string& printed) {
  std::set<Version> found;
  // Lines of its log may come first.
  for (size_t start = 0; start < printed.size() && found.empty();) {
    if (printed[start] == '[' || printed[start] == '{')
      find_versions(parse_json(std::string_view(printed).substr(start)).value_or(Json()), found);
    start = std::min(printed.find('\n', start), printed.size()) + 1;
  }
  return found.size() == 1 ? std::optional(*found.begin()) : std::nullopt;
}

std::optional<Version> read_running_release(const Rack& rack, const api::Unit& unit,
                                            const std::optional<Release>& release) {
  Remote gateway = rack.part_of(unit, api::Role::gateway);
  if (!from_profile("release_version").empty()) {
    const Finished answer =
        gateway.attempt("release_version", {}, std::chrono::seconds(20)).finished;
    return answer.succeeded() ? Version::find_in(answer.out) : std::nullopt;
  }
  // The release's tool ignores the known SSH keys, so we check them before it gets a password.
  gateway.run("true", std::chrono::seconds(20));
  if (!release) return std::nullopt;
  Remote bmc = rack.part_of(unit, api::Role::bmc);
  if (!bmc.answers) throw Error(bmc.name + " does not answer", "see `gcctl status`");
  bmc.refresh_key();
  Words arguments{"status", "--show-running-version", "--show-json"};
  append(arguments, machine_flag(rack, unit));
  Command status = tool_command(*release, arguments);
  status.interruptible = true;
  // Its exit status may only mean that the versions differ.
  const Finished answer = run(status);
  check_interrupt();
  return running_release_in(answer.out);
}

}  // namespace gcipu
