#include "common/names.hpp"
#include "ctl/remote/remote.hpp"
#include "ctl/setup/answers.hpp"
#include "ctl/setup/steps.hpp"
#include "ctl/survey/service.hpp"
#include "ctl/views/views.hpp"

namespace gcipu {
namespace {

/// One gateway stands for all, so that a wrong password costs only one failed login.
void try_shared_password(const Credentials& credentials) {
  const Rack rack(default_socket_path, credentials);
  for (const api::Unit& unit : rack.status().units) {
    Remote gateway = rack.part_of(unit, api::Role::gateway);
    if (is_disabled(unit) || !is_up(unit.gateway) || gateway.login() != credentials.shared.gateway)
      continue;
    gateway.run("true", std::chrono::seconds(30));
    return;
  }
}

}  // namespace

void check_gateway_password(Session& session) {
  const Credentials credentials = load_credentials(default_credentials_path);
  if (!session.is_interactive() || !credentials.shared.gateway || session.options.skip_vipu) return;
  try {
    try_shared_password(credentials);
  } catch (const PasswordRefused& refusal) {
    session.console.say(fmt::format("The password on file is wrong: {}.", refusal.what()),
                        Tone::caution);
    const std::string password =
        session.console.ask_password("The gateways' itadmin password (Enter gives up)");
    Answers answers;
    if (!password.empty()) answers.add_logins({{"gateway", {{"password", password}}}});
    if (!answers.credentials) throw;
    session.make(writing_of_credentials(*answers.credentials));
    call_daemon(api::Reload{});
    // Two failures are the most that an account is sure to allow.
    try_shared_password(load_credentials(default_credentials_path));
  }
}

}  // namespace gcipu
