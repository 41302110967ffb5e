#include "daemon/run.hpp"

#include <malloc.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>

#include "common/base/names.hpp"
#include "common/text/text.hpp"
#include "daemon/bus/bus_server.hpp"
#include "daemon/control/caller.hpp"
#include "daemon/control/link_binder.hpp"
#include "daemon/control/varlink_server.hpp"
#include "daemon/methods/methods.hpp"
#include "daemon/metrics/metrics_server.hpp"
#include "daemon/runtime/log.hpp"
#include "daemon/runtime/notifier.hpp"
#include "daemon/runtime/privileges.hpp"

namespace gcipu {
namespace {

std::string with_fix(const Error& error) {
  return error.fix().empty() ? error.what() : fmt::format("{}. Fix: {}", error.what(), error.fix());
}

void prepare_process(const Options& options) {
  std::signal(SIGPIPE, SIG_IGN);
  // Otherwise glibc raises this limit as it goes, and each thread keeps the most that it has used.
  mallopt(M_TRIM_THRESHOLD, 64 << 10);
  // The relay needs several descriptors for each connection.
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
  const size_t slash = options.socket.rfind('/');
  if (slash != std::string::npos) mkdir(options.socket.substr(0, slash).c_str(), 0755);
}

/// Only root and the admins' group may open these, so no other user can hold the tools up.
void make_lock_files(const std::string& socket) {
  const auto admins = geteuid() == 0 ? look_up_admin_group() : std::nullopt;
  for (const char* suffix : {partitions_lock_suffix, drain_lock_suffix, release_lock_suffix}) {
    const std::string path = socket + suffix;
    const Fd file(check_syscall(
        open(path.c_str(), O_RDONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600), "make " + path));
    if (admins) [[maybe_unused]]
      const int may_fail = fchown(file.get(), 0, *admins);
    fchmod(file.get(), 0660);
  }
}

void reload_on_signal(const MethodTable& methods, Log& log) {
  methods.call(api::method_of<api::Reload>, {}, {.uid = 0}, [&log](const Result& result) {
    if (const auto* error = std::get_if<Error>(&result))
      log.emit({Level::error, "reload-failed", with_fix(*error)});
  });
}

std::string status_line(const Report& report) {
  if (report.warnings.empty()) return readiness(report.status);
  return fmt::format("{}; {}: see gcctl status", readiness(report.status),
                     counted(report.warnings.size(), "warning"));
}

}  // namespace

int run_daemon(const Options& options) try {
  if (!options.user.empty()) become_user(options.user);
  Settings settings = load_settings(options.paths.settings);
  prepare_process(options);
  Loop loop;
  Log log(loop);
  // Others than admins may read the journal.
  log.listeners.emplace_back([](const Event& event) { write_to_log(for_anyone(event)); });
  Driver driver(loop, log, options.paths);
  log.listeners.emplace_back([&](const Event& event) { driver.history().record(event); });
  // When a whole rack fails, the journal gets a summary, and the history still gets all.
  // Only strangers, who may take a new MAC for each packet, are held to the limit there too.
  log.on_suppressed = [&](const Event& event) {
    if (event.unit || !event.mac) driver.history().record(event);
  };
  MethodTable methods(loop, log);
  add_methods(methods, driver);

  VarlinkServer socket(loop, methods, options.socket);
  log.listeners.emplace_back([&](const Event& event) { socket.announce(event); });
  const LinkBinder binder(loop, options.socket);
  make_lock_files(options.socket);

  std::optional<BusServer> bus;
  if (!options.no_dbus) {
    bus.emplace(loop, log, methods);
    log.listeners.emplace_back([&](const Event& event) { bus->announce(event); });
    driver.listeners.emplace_back([&](const Model& model) { bus->publish(model.report().status); });
  }
  MetricsServer metrics(loop, driver);
  Notifier notifier(loop);
  driver.listeners.emplace_back([&](const Model& model) {
    metrics.listen_at(model.settings().metrics_listen);
    notifier.set_status(status_line(model.report()));
  });

  // Writing the state or a large reply leaves free pages amid the heap, which glibc would keep.
  Timer trimming(loop);
  trimming.every(std::chrono::seconds(20), [] { malloc_trim(0); });

  loop.on_signals({SIGHUP, SIGINT, SIGTERM}, [&](int signal) {
    if (signal == SIGHUP) return reload_on_signal(methods, log);
    driver.finish([&] { loop.stop(); });
  });

  log.emit({Level::info, "started", fmt::format("gc-ipu-networkd {} starts", product_version())});
  driver.begin(std::move(settings));
  loop.run();
  log.emit({Level::info, "stopped", "stopping; every address stays in place"});
  return 0;
} catch (const Error& error) {
  write_to_log({Level::error, "failed", with_fix(error)});
  return error.kind() == ErrorKind::bad_settings ? exit_bad_settings : 1;
}

}  // namespace gcipu
