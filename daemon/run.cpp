#include "daemon/run.hpp"

#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>

#include "common/files.hpp"
#include "common/names.hpp"
#include "common/text.hpp"
#include "daemon/bus/bus_server.hpp"
#include "daemon/control/varlink_server.hpp"
#include "daemon/methods/methods.hpp"
#include "daemon/methods/status_json.hpp"
#include "daemon/metrics/metrics_server.hpp"
#include "daemon/runtime/log_output.hpp"
#include "daemon/runtime/notifier.hpp"
#include "daemon/service/replan.hpp"

namespace gcipu {
namespace {

std::string with_fix(const Error& error) {
  return error.fix().empty() ? error.what() : fmt::format("{}. Fix: {}", error.what(), error.fix());
}

void prepare_process(const Options& options) {
  std::signal(SIGPIPE, SIG_IGN);
  // Each relayed connection takes up to six descriptors.
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
  const size_t slash = options.socket.rfind('/');
  if (slash != std::string::npos) mkdir(options.socket.substr(0, slash).c_str(), 0755);
}

void reload_on_signal(const MethodTable& methods, Log& log) {
  methods.call(*api::find_method("Reload"), {}, {.uid = 0}, [&log](const Result& result) {
    if (const auto* error = std::get_if<Error>(&result)) {
      log.emit({Level::error, "reload-failed", with_fix(*error)});
    }
  });
}

std::string status_line(const Report& report) {
  if (report.warnings.empty()) return report.summary();
  return fmt::format("{}; {}: see gcctl status", report.summary(),
                     counted(report.warnings.size(), "warning"));
}

void serve(const Options& options) {
  Settings settings = load_settings(options.paths.settings);
  prepare_process(options);
  Loop loop;
  Log log(loop);
  log.listeners.emplace_back(write_to_log);
  PodService service(loop, log, options.paths, std::move(settings));

  MethodTable methods(log);
  add_queries(methods, service);
  add_changes(methods, service, log);
  const VarlinkServer socket(loop, methods, options.socket);
  log.listeners.emplace_back([&](const Event& event) { socket.announce(event); });

  std::optional<BusServer> bus;
  if (!options.no_dbus) {
    bus.emplace(loop, log, methods);
    log.listeners.emplace_back([&](const Event& event) { bus->announce(event); });
    service.listeners.emplace_back(
        [&](const Report& report) { bus->publish(status_json(report, service.state())); });
  }
  MetricsServer metrics(loop, service);
  service.advisers.emplace_back([&](Warnings& warnings) { metrics.follow_settings(warnings); });
  Notifier notifier(loop);
  service.listeners.emplace_back(
      [&](const Report& report) { notifier.set_status(status_line(report)); });

  loop.on_signals({SIGHUP, SIGINT, SIGTERM}, [&](int signal) {
    if (signal == SIGHUP) return reload_on_signal(methods, log);
    loop.stop();
  });

  log.emit({Level::info, "started", fmt::format("gc-ipu-networkd {} starts", product_version())});
  service.start();
  loop.run();
  log.emit({Level::info, "stopped", "stopping; every address stays in place"});
}

/// The stored plan, if the caller may read it, since links keep the slices that they have.
State stored_state(const std::string& directory) {
  try {
    const std::string path = directory + "/state.json";
    const auto text = read_file(path, max_state_bytes);
    return text ? parse_state(path, *text) : State{};
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

int check_settings(const Options& options) {
  try {
    const Settings settings = load_settings(options.paths.settings);
    if (access(options.paths.credentials.c_str(), R_OK) == 0) {
      load_credentials(options.paths.credentials);
    }
    const State state = stored_state(options.paths.state_dir);
    const Plan plan = make_plan(settings, state.links.plan);
    fmt::print("{} is valid.\n\n{}", options.paths.settings, describe(plan));
    for (const std::string& change : disruptions(state.links.plan, plan, working_links(state))) {
      fmt::print("Needs `gcctl reload --allow-disruption`: {}\n", change);
    }
    return 0;
  } catch (const Error& error) {
    fmt::print(stderr, "gc-ipu-networkd: {}\n  Fix: {}\n", error.what(), error.fix());
    return 1;
  }
}

int run_daemon(const Options& options) {
  try {
    serve(options);
    return 0;
  } catch (const Error& error) {
    write_to_log({Level::error, "failed", with_fix(error)});
    return error.kind() == ErrorKind::bad_settings ? exit_bad_settings : 1;
  }
}

}  // namespace gcipu
