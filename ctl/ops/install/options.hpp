#pragma once

#include "ctl/ops/job_guard.hpp"

namespace gcipu {

/// The flags that answer the install's questions.
struct AnswerFlags {
  std::string fabric;
  std::string role;
  std::optional<int> count;
  std::string subnet;
  std::string mgmt;
  Words rnic;
  std::optional<int> master;
  std::optional<bool> forward;
  std::string ext_net_if;
  std::string settings_file;
  std::string credentials_file;
};

/// What may be done to the host beyond the pod's links.
struct HostFlags {
  std::string admin;
  bool install_packages = false;
  bool open_firewall = false;
  bool restart_networkd = false;
  bool serve_time = false;
  bool collect_logs = false;
};

struct ReleaseFlags {
  std::string version;
  bool skip_upgrade = false;
  bool allow_unchecked_path = false;
};

struct VipuFlags {
  bool skip = false;
  bool rebuild = false;
  bool no_partition = false;
  bool partition = false;
  bool kubernetes = false;
  std::string controller;
};

struct SetupOptions {
  bool non_interactive = false;
  bool as_json = false;
  Consent consent;
  AnswerFlags answers;
  HostFlags host;
  ReleaseFlags release;
  VipuFlags vipu;
  bool admit = false;
  double timeout_seconds = 900;
  /// The file to import, back up to, or restore from.
  std::string file;
};

}  // namespace gcipu
