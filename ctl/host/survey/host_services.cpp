#include "ctl/host/survey/host_services.hpp"

#include <fmt/format.h>

#include "common/base/containers.hpp"
#include "common/files/peek.hpp"
#include "common/text/text.hpp"

namespace gcipu {
namespace {

constexpr const char* drop_in_heading =
    "# direct-attach-setup wrote this, and its uninstall removes it.\n";
constexpr const char* rsyslog_drop_in = "/etc/rsyslog.d/gc-ipu-network.conf";

/// Debian's has this folder, and Red Hat's does not.
bool is_debians_chrony() { return exists("/etc/chrony/chrony.conf"); }
const char* chrony_unit() { return is_debians_chrony() ? "chrony.service" : "chronyd.service"; }

std::string unit_drop_in(const char* unit) {
  return fmt::format("/etc/systemd/system/{}.d/gc-ipu-network.conf", unit);
}

/// A folder that chronyd reads drop-ins from, or an empty string. Before chrony 4 there is none.
std::string chrony_folder() {
  for (const std::string& line :
       lines_of(peek(is_debians_chrony() ? "/etc/chrony/chrony.conf" : "/etc/chrony.conf"))) {
    const Words words = words_in(line);
    if (words.size() > 1 && lower_case(words[0]) == "confdir") return words[1];
  }
  return {};
}

/// rsyslog takes it as an error if a module is loaded twice.
bool rsyslog_loads(const std::string& module) {
  Words files = transformed(names_in("/etc/rsyslog.d"),
                            [](const std::string& name) { return "/etc/rsyslog.d/" + name; });
  files.emplace_back("/etc/rsyslog.conf");
  for (const std::string& file : files) {
    if (file == rsyslog_drop_in || !file.ends_with(".conf")) continue;
    for (const std::string& line : lines_of(peek(file))) {
      const std::string code = lower_case(split(line, '#').front());
      if (code.find("load") != std::string::npos && code.find(module) != std::string::npos)
        return true;
    }
  }
  return false;
}

}  // namespace

std::vector<DropIn> time_drop_ins(const std::vector<Prefix>& ours) {
  const std::string folder = chrony_folder();
  std::string text = drop_in_heading;
  if (!folder.empty()) {
    for (const Prefix& slice : ours) text += fmt::format("allow {}\n", slice.network());
    return {{folder + "/gc-ipu-network.conf", text}};
  }
  text += "[Service]\n";
  for (const Prefix& slice : ours)
    text += fmt::format("ExecStartPost=-/usr/bin/chronyc allow {}\n", slice.network());
  return {{unit_drop_in(chrony_unit()), text}};
}

std::vector<DropIn> log_drop_ins(const std::vector<Prefix>& ours) {
  // A file is named by the sender's address, since a sender can give any host name.
  std::string rules =
      fmt::format(R"({}template(name="gcipu-file" type="string" string="{}/%fromhost-ip%.log")
ruleset(name="gcipu") {{
  action(type="omfile" dynaFile="gcipu-file" dynaFileCacheSize="128")
}}
)",
                  drop_in_heading, machine_log_folder);
  for (const char* module : {"imudp", "imptcp"}) {
    if (!rsyslog_loads(module)) rules += fmt::format("module(load=\"{}\")\n", module);
    for (const Prefix& slice : ours) {
      rules += fmt::format("input(type=\"{}\" address=\"{}\" port=\"{}\" ruleset=\"gcipu\")\n",
                           module, slice.address, syslog_port);
    }
  }
  const std::string order = R"([Unit]
# rsyslog can listen on the pod's address only once the host has it.
After=gc-ipu-network.service
)";
  const std::string rotation = fmt::format(R"({}/*.log {{
  weekly
  maxsize 20M
  rotate 4
  compress
  copytruncate
  missingok
  notifempty
}}
)",
                                           machine_log_folder);
  return {{rsyslog_drop_in, rules},
          {unit_drop_in("rsyslog.service"), drop_in_heading + order},
          {"/etc/logrotate.d/gc-ipu-network", drop_in_heading + rotation}};
}

bool collects_logs() { return exists(rsyslog_drop_in); }

void restart_readers_of(const Words& paths) {
  Words units;
  if (contains(paths, time_drop_ins({}).front().path) && find_program("chronyd"))
    units.emplace_back(chrony_unit());
  if (contains(paths, rsyslog_drop_in) && find_program("rsyslogd"))
    units.emplace_back("rsyslog.service");
  if (!units.empty()) must_run({{"systemctl", "daemon-reload"}});
  for (const std::string& unit : units) must_run({{"systemctl", "try-restart", unit}});
}

}  // namespace gcipu
