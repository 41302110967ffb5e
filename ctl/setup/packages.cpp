#include "ctl/setup/packages.hpp"

#include "common/text.hpp"
#include "ctl/system/packages.hpp"

namespace gcipu {

void require_programs(Session& session, Words programs) {
  std::erase_if(programs, [](const std::string& name) { return find_program(name).has_value(); });
  if (programs.empty()) return;

  const std::string cause = "this host lacks " + join(programs);
  const std::vector<Command> commands = commands_to_install(programs);
  if (commands.empty()) throw Error(cause, advice_to_install(programs));
  const Change install{"install " + join(packages_with(programs)), [&](Receipt&) {
                         for (size_t i = 0; i + 1 < commands.size(); ++i) run(commands[i]);
                         must_run(commands.back());
                       }};
  session.announce({install});
  if (session.options.dry_run) return;
  if (!session.options.install_packages && !session.console.confirm("Install that now?", true)) {
    throw Error(cause, advice_to_install(programs) + ", or give --install-packages");
  }
  session.make(install);
}

}  // namespace gcipu
