#include <filesystem>

#include "common/files/peek.hpp"
#include "ctl/base/system/timekeeper.hpp"
#include "ctl/ops/install/steps.hpp"
#include "ctl/ops/install/vipu_work.hpp"
#include "ctl/sched/exports.hpp"

namespace gcipu {

void describe_to_schedulers(Session& session) {
  const SetupOptions& options = session.options;
  session.guard.release();
  api::Status status;
  // The daemon looks for PCIe IPUs just after it starts.
  poll_until(std::chrono::seconds(10), [&] {
    status = call_daemon(api::GetStatus{});
    return !status.units.empty() || status.state != api::PodState::waiting;
  });
  if (!options.vipu.controller.empty()) {
    if (status.role != api::HostRole::observer)
      throw Error(ErrorKind::invalid_argument, "--controller is for an observer", "leave it out");
    write_client_settings(session, options.vipu.controller);
  }
  if (!options.vipu.kubernetes && !exists(std::filesystem::path(features_file).parent_path()))
    return;
  try {
    session.write_file(features_file, node_features(status, export_context(status)));
  } catch (const Error& error) {
    if (options.vipu.kubernetes) throw;
    session.console.report("the node gets no labels", error);
  }
}

}  // namespace gcipu
