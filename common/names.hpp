#pragma once

// Names and paths that the daemon and the tools must agree on.
namespace gcipu {

inline constexpr const char* admin_group = "gc-ipu";
inline constexpr const char* default_settings_path = "/etc/gc-ipu-network/settings.json";
inline constexpr const char* default_credentials_path = "/etc/gc-ipu-network/credentials.json";
inline constexpr const char* default_state_dir = "/var/lib/gc-ipu-network";
inline constexpr const char* default_socket_path = "/run/gc-ipu-network/control";
inline constexpr const char* setup_log_folder = "/var/log/gc-ipu-network";
inline constexpr const char* varlink_interface = "io.gcipu.Network";

inline constexpr const char* missing_account_fix =
    "install the package again; after `cmake --install`, run `systemd-sysusers`";
inline constexpr const char* maintenance_fix =
    "wait for it; if it was cut short, `rack_tool upgrade` goes on, and "
    "`rack_tool upgrade --unlock` gives up";

const char* product_version();

}  // namespace gcipu
