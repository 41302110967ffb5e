#include "ctl/host/packages.hpp"

#include <fmt/format.h>

#include <map>

#include "common/base/containers.hpp"
#include "common/text/text.hpp"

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
  // Each program has the name of its package for apt, and then for dnf and yum.
  static const std::map<std::string, Words> known{{"gpasswd", {"passwd", "shadow-utils"}},
                                                  {"nft", {"nftables", "nftables"}},
                                                  {"python3", {"python3", "python3"}},
                                                  {"python3 -m venv", {"python3-venv", "python3"}},
                                                  {"ssh", {"openssh-client", "openssh-clients"}}};
  const size_t column = package_manager() == "apt-get" ? 0 : 1;
  return transformed(programs, [&](const std::string& name) { return known.at(name)[column]; });
}

std::vector<Command> commands_to_install(const Words& programs) {
  const std::string manager = package_manager();
  if (manager.empty()) return {};
  const auto command = [&](Words words, const Words& packages) {
    append(words, packages);
    return Command{.words = words,
                   .limit = std::chrono::minutes(15),
                   .environment = {"DEBIAN_FRONTEND=noninteractive"}};
  };
  const Words packages = packages_with(programs);
  if (manager != "apt-get") return {command({manager, "install", "--assumeyes"}, packages)};
  // The update may fail, since one dead source fails it and may not be the one that we need.
  return {
      command({manager, "update"}, {}),
      command({manager, "install", "--yes", "--no-install-recommends", "--no-remove"}, packages)};
}

std::string advice_to_install(const Words& programs) {
  const std::string manager = package_manager();
  if (manager.empty()) return "install that with the host's package manager";
  return fmt::format("run `sudo {} install {}`", manager, join(packages_with(programs), " "));
}

}  // namespace gcipu
