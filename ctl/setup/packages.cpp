#include "ctl/setup/packages.hpp"

#include <map>

#include "common/containers.hpp"
#include "common/text.hpp"

namespace gcipu {

void require_programs(Session& session, const Words& programs) {
  static const std::map<std::string, std::string> debian_packages{
      {"gpasswd", "passwd"}, {"nft", "nftables"}, {"ssh", "openssh-client"}};
  Words missing;
  Words packages;
  for (const std::string& program : programs) {
    if (find_program(program)) continue;
    missing.push_back(program);
    packages.push_back(debian_packages.at(program));
  }
  if (missing.empty()) return;

  const std::string cause = "this host lacks " + join(missing);
  if (!find_program("apt-get")) throw Error(cause, "install that with the host's package manager");
  const Change install{
      "install " + join(packages), [&](Receipt&) {
        Command apt{{"apt-get", "update"},
                    "",
                    std::chrono::minutes(15),
                    {"DEBIAN_FRONTEND=noninteractive"}};
        // One dead source fails the update, and may not be the one that we need.
        run(apt);
        apt.words = {"apt-get", "install", "--yes", "--no-install-recommends", "--no-remove"};
        append(apt.words, packages);
        must_run(apt);
      }};
  session.announce({install});
  if (session.options.dry_run) return;
  if (!session.options.install_packages &&
      !(session.is_interactive() && session.console.confirm("Install that now?", true))) {
    throw Error(cause, fmt::format("run `apt-get install {}`, or give --install-packages",
                                   join(packages, " ")));
  }
  session.make(install);
}

}  // namespace gcipu
