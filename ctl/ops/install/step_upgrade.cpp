#include "common/files/peek.hpp"
#include "common/text/text.hpp"
#include "ctl/host/survey/service.hpp"
#include "ctl/ops/install/steps.hpp"
#include "ctl/ops/upgrade/upgrade.hpp"
#include "ctl/vipu/partitions.hpp"

namespace gcipu {
namespace {

/// The one part of the daemon's state file that is read here.
struct StoredLock {
  std::optional<api::Maintenance> maintenance;
};
BOOST_DESCRIBE_STRUCT(StoredLock, (), (maintenance))

/// Returns false if the user declines on a terminal, and the install then goes on.
bool may_write(Session& session, const UpgradePlan& plan, const Rack& rack) try {
  const std::string unchecked = plan.check(rack.status());
  const size_t count = plan.count_writes();
  if (count == 0) return true;
  session.drain_slurm();
  name_partitions_at_risk(session.console, default_socket_path, plan.units_to_write(),
                          !session.options.allow_disruption);
  if (session.is_interactive() && !session.options.allow_disruption) {
    session.console.warn("An upgrade stops any running job, and takes up to 1.5 hours.");
    if (!session.console.confirm("Upgrade now?", false)) return false;
  } else {
    session.require_consent({fmt::format("{} {} restarted, with new firmware",
                                         counted(count, "machine"), count > 1 ? "are" : "is")});
  }
  accept_unchecked_path(session.console, unchecked, session.options.allow_unchecked_path);
  return true;
} catch (const Error& error) {
  throw Error(error.kind(), error.what(), error.fix() + "; or give --skip-upgrade");
}

}  // namespace

void upgrade_pod(Session& session) {
  Console& console = session.console;
  const api::Status status = call_daemon(api::GetStatus{});
  const SetupOptions& options = session.options;
  if (options.skip_upgrade && options.release.empty() && !exists(folder_in_use(status))) return;
  const auto& release = session.release = choose_release(options.release, status);
  if (!release) {
    return console.say(
        "No release is at hand, so the machines' software is left as it is. `rack_tool release "
        "add` adds one.");
  }
  if (!is_in_use(*release, status)) {
    session.make({fmt::format("make {} the release in use", release->version.str()),
                  [&](Receipt&) { put_in_use(*release, *socket_client(default_socket_path)); }});
  }
  const Credentials credentials = load_credentials(default_credentials_path);
  // If something is missing, show_pod() says what it is.
  if (options.skip_upgrade || !credentials.shared.gateway ||
      (!is_ready(status) && status.state != api::PodState::maintenance))
    return;

  const Fd lock = lock_release(default_socket_path);
  const Rack rack(default_socket_path, credentials);
  const UpgradePlan plan =
      plan_upgrade(rack, choose_units(*rack.daemon(), {}), *release, {.may_downgrade = false});
  if (!session.upgrade) session.upgrade = plan;
  plan.show(console);
  if (plan.has(Action::newer))
    console.warn("The install never downgrades. `rack_tool upgrade` does.");
  if (plan.count_writes() == 0 && !status.maintenance) return;
  if (!may_write(session, plan, rack))
    return console.warn("The machines are left as they are. `rack_tool upgrade` does it later.");
  session.make({"upgrade the machines to " + release->version.str(),
                [&](Receipt&) { carry_out(session.upgrade.emplace(plan), rack, console); }});
}

void resume_upgrade(Session& session) {
  if (!call_daemon(api::GetStatus{}).maintenance) return;
  upgrade_pod(session);
  require_unlocked(call_daemon(api::GetStatus{}));
}

void refuse_if_locked() {
  if (const auto status = daemon_status()) return require_unlocked(*status);
  // The lock lasts while the daemon is down, too.
  const std::string state = peek(fmt::format("{}/state.json", default_state_dir));
  require_unlocked(
      {.maintenance = decode<StoredLock>(parse_json(state).value_or(Json())).maintenance});
}

}  // namespace gcipu
