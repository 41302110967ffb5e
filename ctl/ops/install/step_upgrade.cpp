#include "common/files/peek.hpp"
#include "common/text/text.hpp"
#include "ctl/host/survey/service.hpp"
#include "ctl/ops/install/steps.hpp"
#include "ctl/ops/upgrade/upgrade.hpp"

namespace gcipu {
namespace {

/// The one part of the daemon's state file that is read here.
struct StoredLock {
  std::optional<api::Maintenance> maintenance;
};
BOOST_DESCRIBE_STRUCT(StoredLock, (), (maintenance))

/// Returns false if the user declines on a terminal, and the install then goes on.
bool may_write(Session& session, const UpgradePlan& plan) try {
  if (const size_t count = plan.count_writes(); count > 0) {
    session.console.warn("An upgrade stops any running job, and takes up to 1.5 hours.");
    session.note_disruptions({fmt::format("{} {} restarted, with new firmware",
                                          counted(count, "machine"), count > 1 ? "are" : "is")});
  }
  return clear_upgrade(session.guard, plan, Caution::always);
} catch (const Error& error) {
  if (session.is_interactive() && dynamic_cast<const NoConsent*>(&error) != nullptr) return false;
  throw Error(error.kind(), error.what(), error.fix() + "; or give --skip-upgrade");
}

}  // namespace

void upgrade_pod(Session& session) {
  Console& console = session.console;
  const Rack rack(session.site);
  const api::Status& status = rack.status();
  const ReleaseFlags& flags = session.options.release;
  if (flags.skip_upgrade && flags.version.empty() && !exists(folder_in_use(status))) return;
  const auto& release = session.release = choose_release(flags.version, status);
  if (!release) {
    return console.say(
        "No release is at hand, so the machines' software is left as it is. `rack_tool release "
        "add` adds one.");
  }
  const std::string version = release->version.str();
  const auto use_release = [&] {
    if (!is_in_use(*release, status))
      session.make({fmt::format("make {} the release in use", version),
                    [&](Receipt&) { put_in_use(*release, rack.daemon()); }});
  };
  const bool is_chosen = !flags.version.empty() || status.release;
  if (is_chosen) use_release();
  // If something is missing, show_pod() says what it is.
  if (flags.skip_upgrade || !rack.credentials().shared.gateway ||
      (!are_units_ready(status) && status.state != api::PodState::maintenance))
    return;

  const Fd lock = lock_release(rack.daemon());
  const UpgradePlan plan =
      plan_upgrade(rack.refreshed(), choose_units(rack.daemon(), {}), *release,
                   {.may_downgrade = false, .allows_unchecked_path = flags.allow_unchecked_path});
  if (!session.upgrade) session.upgrade = plan;
  plan.show(console);
  if (plan.has(Action::newer))
    console.warn("The install never downgrades. `rack_tool upgrade` does.");
  if (plan.count_writes() == 0 && !status.maintenance) {
    if (!is_chosen && !plan.has(Action::unknown) && !plan.has(Action::unreachable)) use_release();
    return;
  }
  // A flag that allows disruption does not choose firmware. Only the answer to a question can.
  const Consent& consent = session.options.consent;
  if (!is_chosen && (!session.is_interactive() || consent.is_given() || consent.waits_for_jobs))
    return console.warn(fmt::format(
        "No release has been chosen, so no machine is written. To upgrade, give --release {}.",
        version));
  if (!may_write(session, plan))
    return console.warn("The machines are left as they are. `rack_tool upgrade` does it later.");
  session.make({"upgrade the machines to " + version,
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
