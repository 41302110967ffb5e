#include "common/names.hpp"
#include "common/text.hpp"
#include "ctl/setup/steps.hpp"
#include "ctl/survey/service.hpp"
#include "ctl/system/peek.hpp"
#include "ctl/upgrade/upgrade.hpp"

namespace gcipu {
namespace {

/// The one part of the daemon's state file that is read here.
struct StoredLock {
  std::optional<api::Maintenance> maintenance;
};
BOOST_DESCRIBE_STRUCT(StoredLock, (), (maintenance))

/// A no on a terminal lets the install go on without it.
bool may_write(Session& session, const UpgradePlan& plan, const Rack& rack) {
  const SetupOptions& options = session.options;
  const Words units = plan.written();
  const std::string what =
      fmt::format("{} {} restarted, with new firmware", counted(units.size(), "machine"),
                  units.size() > 1 ? "are" : "is");
  try {
    const std::string doubt = plan.vet(rack);
    if (units.empty()) return true;
    if (session.is_interactive() && !options.allow_disruption) {
      session.console.say("An upgrade stops any running job, and takes up to 1.5 hours.",
                          Tone::caution);
      if (!session.console.confirm("Upgrade now?", false)) return false;
    } else {
      session.require_consent({what});
    }
    accept_unchecked_path(session.console, doubt, options.allow_unchecked_path);
    return true;
  } catch (const Error& error) {
    throw Error(error.kind(), error.what(), error.fix() + "; or give --skip-upgrade");
  }
}

}  // namespace

void upgrade_pod(Session& session) {
  Console& console = session.console;
  const api::Status status = call_daemon(api::GetStatus{});
  if (session.options.skip_upgrade && session.options.release.empty() &&
      !exists(folder_in_use(status)))
    return;
  const auto release = choose_release(session.options.release, status);
  if (!release) {
    return console.say(
        "No release is at hand, so the machines' software is left as it is. `rack_tool release "
        "add` adds one.");
  }
  session.release = release;
  if (!is_in_use(*release, status)) {
    session.make({fmt::format("make {} the release in use", release->version.str()),
                  [&](Receipt&) { put_in_use(*release, *socket_client(default_socket_path)); }});
  }
  const bool is_locked = status.maintenance.has_value();
  const Credentials credentials = load_credentials(default_credentials_path);
  // The last step says what is missing.
  if (session.options.skip_upgrade || !credentials.shared.gateway ||
      (!is_ready(status) && status.state != api::PodState::maintenance))
    return;

  const Fd claim = claim_upgrade(release->folder);
  const Rack rack(default_socket_path, credentials);
  const UpgradePlan plan =
      plan_upgrade(rack, choose_units(*rack.daemon(), {}), *release, {.may_downgrade = false});
  UpgradeReport report = plan.report();
  if (!session.result.contains("upgrade")) session.result["upgrade"] = encode(report);
  plan.show(console);
  if (plan.has(Action::newer))
    console.say("The install never downgrades. `rack_tool upgrade` does.", Tone::caution);
  if (plan.written().empty() && !is_locked) return;
  if (!may_write(session, plan, rack))
    return console.say("The machines are left as they are. `rack_tool upgrade` does it later.",
                       Tone::caution);
  session.make({"upgrade the machines to " + release->version.str(), [&](Receipt&) {
                  try {
                    carry_out(plan, rack, console, report);
                  } catch (const Error&) {
                    session.result["upgrade"] = encode(report);
                    throw;
                  }
                  session.result["upgrade"] = encode(report);
                }});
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
