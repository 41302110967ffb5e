#pragma once

#include "common/base/names.hpp"
#include "ctl/base/client/selection.hpp"
#include "ctl/base/terminal/command_line.hpp"

namespace gcipu {

struct DoctorOptions {
  /// The path of the daemon's socket, even with --bus.
  std::string socket = default_socket();
  bool use_bus = false;
  bool as_json = false;
  std::string settings_path = default_settings_path;
  std::string report_path;
  bool tries_assumptions = false;
  Selection units;

  std::function<std::shared_ptr<Client>()> connect_to_bus;

  std::shared_ptr<Client> daemon() const {
    return use_bus ? connect_to_bus() : socket_client(socket);
  }
};

/// The doctor and D-Bus live in a program of their own, gcctl-doctor, so that the usual verbs do
/// not load the libraries that they need.
Tool gcctl(const std::function<int(const DoctorOptions&)>& doctor,
           const std::function<std::shared_ptr<Client>()>& connect_to_bus);

/// Shows each unit's progress until the pod is ready, and returns the exit status. With `as_json`
/// it prints only the last status.
int wait_for_pod(Client& client, std::optional<double> timeout_seconds, bool any_job_will_do,
                 bool as_json);

enum class ExportFormat { ansible, slurm, kubernetes };

struct ExportOptions {
  std::string jump_host;
  bool is_local = false;
  bool features = false;
  std::string nodes;
};

/// With `as_json`, a format that is not JSON itself is printed under the key "text".
int export_pod(Client& client, ExportFormat format, const ExportOptions& options, bool as_json);

/// The machines that are known, as `direct-attach-setup import` reads them.
std::string inventory_csv(Client& client);

/// Removes -H and its value from the command line, and returns that value.
std::optional<std::string> take_host(Words& arguments);
/// Returns the exit status of gcctl on that host.
int run_on_host(const std::string& host, const Words& arguments);

}  // namespace gcipu
