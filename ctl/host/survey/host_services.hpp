#pragma once

#include "common/net/address.hpp"
#include "ctl/base/system/process.hpp"

// The drop-ins that have the host's chrony and rsyslog serve the machines.
namespace gcipu {

inline constexpr uint16_t syslog_port = 514;
inline constexpr const char* machine_log_folder = "/var/log/ipu-machines";

struct DropIn {
  std::string path;
  std::string content;
};

/// `ours` are the host's addresses on the management link.
std::vector<DropIn> time_drop_ins(const std::vector<Prefix>& ours);
std::vector<DropIn> log_drop_ins(const std::vector<Prefix>& ours);
bool collects_logs();

/// Restarts each of the two services that is running and reads one of these files.
void restart_readers_of(const Words& paths);

}  // namespace gcipu
