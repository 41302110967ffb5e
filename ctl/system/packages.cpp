#include "ctl/system/packages.hpp"

#include <fmt/format.h>

#include <map>

#include "common/containers.hpp"
#include "common/text.hpp"

namespace gcipu {
namespace {

std::string package_manager() {
  for (const char* name : {"apt-get", "dnf", "yum"}) {
    if (find_program(name)) return name;
  }
  return {};
}

}  // namespace

Words packages_with(const Words& programs) {
  struct Names {
    const char* deb;
    const char* rpm;
  };
  static const std::map<std::string, Names> known{{"gpasswd", {"passwd", "shadow-utils"}},
                                                  {"nft", {"nftables", "nftables"}},
                                                  {"python3", {"python3", "python3"}},
                                                  {"python3 -m venv", {"python3-venv", "python3"}},
                                                  {"ssh", {"openssh-client", "openssh-clients"}}};
  const bool has_apt = package_manager() == "apt-get";
  Words packages;
  for (const std::string& program : programs)
    packages.emplace_back(has_apt ? known.at(program).deb : known.at(program).rpm);
  return packages;
}

std::vector<Command> commands_to_install(const Words& programs) {
  const std::string manager = package_manager();
  if (manager.empty()) return {};
  const auto command = [](Words words) {
    return Command{.words = std::move(words),
                   .limit = std::chrono::minutes(15),
                   .environment = {"DEBIAN_FRONTEND=noninteractive"}};
  };
  std::vector<Command> commands{command({manager, "install", "--assumeyes"})};
  if (manager == "apt-get") {
    // One dead source fails the update, and may not be the one that we need.
    commands = {command({manager, "update"}),
                command({manager, "install", "--yes", "--no-install-recommends", "--no-remove"})};
  }
  append(commands.back().words, packages_with(programs));
  return commands;
}

std::string advice_to_install(const Words& programs) {
  const std::string manager = package_manager();
  if (manager.empty()) return "install that with the host's package manager";
  return fmt::format("run `sudo {} install {}`", manager, join(packages_with(programs), " "));
}

}  // namespace gcipu
