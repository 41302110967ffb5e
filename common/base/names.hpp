#pragma once

#include <string>
#include <vector>

// Names and paths that the daemon and the tools must agree on.
namespace gcipu {

inline constexpr const char* service_user = "gc-ipu-network";
inline constexpr const char* admin_group = "gc-ipu";
inline constexpr const char* default_settings_path = "/etc/gc-ipu-network/settings.json";
inline constexpr const char* default_credentials_path = "/etc/gc-ipu-network/credentials.json";
inline constexpr const char* default_state_dir = "/var/lib/gc-ipu-network";
inline constexpr const char* default_socket_path = "/run/gc-ipu-network/control";
inline constexpr const char* setup_log_folder = "/var/log/gc-ipu-network";
/// Poplar reads its partition from the one file in this folder.
inline constexpr const char* partition_folder = "/etc/ipuof.conf.d";
inline constexpr const char* site_profile_path = "/etc/gc-ipu-network/machine-profile.json";
/// While this file exists, the cluster is the installer's own. The daemon knows its machines.
inline constexpr const char* own_cluster_path = "/var/lib/gc-ipu-network-setup/cluster-machines";
/// While this file exists, the pod is left free for a scheduler. It is empty until the cluster has
/// passed its test.
inline constexpr const char* no_partition_path = "/var/lib/gc-ipu-network-setup/no-partition";
inline constexpr const char* notifiers_folder = "/etc/gc-ipu-network/notify.d";
/// The service that runs them keeps its state here, and a line for each one that fails.
inline constexpr const char* notify_state_dir = "/var/lib/gc-ipu-notify";
inline constexpr const char* notifier_failures_name = "failures";
inline constexpr const char* varlink_interface = "io.gcipu.Network";

/// The tools lock this file, beside the daemon's socket, while they change partitions.
inline constexpr const char* partitions_lock_suffix = ".partitions-lock";
/// They share a lock on this one while Slurm's nodes are drained for their work.
inline constexpr const char* drain_lock_suffix = ".drain-lock";
/// They lock this one for an upgrade, or a command of the release's tool.
inline constexpr const char* release_lock_suffix = ".release-lock";

inline constexpr const char* state_journal_name = "state.journal";
inline constexpr const char* journal_seal_name = "state.journal.seal";
inline constexpr const char* state_lock_name = "state.lock";
inline constexpr int state_version = 2;

// The history's files in the state's folder. A full one is renamed, with this suffix.
inline constexpr const char* history_file = "history.jsonl";
inline constexpr const char* bmc_log_file = "history-bmc.jsonl";
inline constexpr const char* copied_entries_file = "history-bmc-copied.json";
inline constexpr const char* older_history_suffix = ".1";
/// A day or a month follows this. Backups and purges take all that starts with "history".
inline constexpr std::string_view accounts_prefix = "history-accounts-";

inline constexpr const char* missing_account_fix =
    "install the package again; after `cmake --install`, run `systemd-sysusers`";
inline constexpr const char* maintenance_fix =
    "wait for it; if it was cut short, `rack_tool upgrade` goes on, and "
    "`rack_tool upgrade --unlock` gives up";

const char* product_version();

}  // namespace gcipu
