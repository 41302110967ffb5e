#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <set>

#include "common/base/names.hpp"
#include "common/files/peek.hpp"
#include "common/text/text.hpp"
#include "ctl/base/system/process.hpp"
#include "ctl/base/system/selinux.hpp"
#include "ctl/cmd/doctor/checks.hpp"
#include "ctl/host/survey/service.hpp"

namespace gcipu {
namespace {

/// When the service last started and came up, or else when the host booted, in seconds since 1970.
double last_start() {
  using Seconds = std::chrono::duration<double>;
  // A service that keeps failing may not have reached the denial in its latest attempt.
  const char* property =
      service_is("active") ? "InactiveExitTimestampMonotonic" : "ActiveEnterTimestampMonotonic";
  const std::string shown = run({{"systemctl", "show", "-p", property, service_unit}}).out;
  const auto microseconds = parse_integer(trim(split(shown, '=').back())).value_or(0);
  const Seconds boot = std::chrono::system_clock::now().time_since_epoch() -
                       std::chrono::steady_clock::now().time_since_epoch();
  return Seconds(boot + std::chrono::microseconds(microseconds)).count();
}

/// A record's time is in its id, as in "audit(1456267226.894:458)".
double time_of(const std::string& record) {
  constexpr std::string_view mark = "audit(";
  const size_t at = record.find(mark);
  return at == std::string::npos ? 0 : std::strtod(record.c_str() + at + mark.size(), nullptr);
}

/// The summary leaves out the ids and the inode, so that a repeated denial is reported once.
std::string summary_of(const std::string& record) {
  const size_t start = record.find('{');
  std::string summary = record.substr(start, record.find('}', start) - start + 1);
  for (const std::string& word : words_in(record)) {
    if (contains(std::array{"comm", "name", "path", "tcontext", "tclass"},
                 split(word, '=').front()))
      summary += " " + word;
  }
  return printable(summary, 400);
}

std::set<std::string> find_denials() {
  // Records go to auditd if it runs, and to the kernel's log if it does not.
  const std::string records = run({{"grep", "-h", "gc-ipu", "/var/log/audit/audit.log"}}).out +
                              run({{"journalctl", "-k", "-o", "cat", "-n", "20000"}}).out;
  // The kernel stamps records by a coarse clock.
  const double since = last_start() - 0.02;
  std::set<std::string> denials;
  for (const std::string& record : lines_of(records)) {
    const auto has = [&](const char* words) { return record.find(words) != std::string::npos; };
    if (has("avc:  denied  {") && has("gc-ipu") && !has("permissive=1") && time_of(record) >= since)
      denials.insert(summary_of(record));
  }
  return denials;
}

void check_selinux(const Facts& /*facts*/, Faults& faults) {
  if (!has_selinux()) return;
  if (geteuid() != 0) throw CannotCheck{"only root can read SELinux's log"};
  for (const std::string& denial : find_denials()) {
    faults.push_back({"SELinux denied " + denial,
                      "mend any label that is named here, or else see what `audit2allow -b` says; "
                      "then run `systemctl restart gc-ipu-network`"});
  }
  for (const std::string path :
       {"/etc/gc-ipu-network", default_state_dir, "/usr/lib/gc-ipu-network",
        "/usr/sbin/gc-ipu-networkd", "/etc/ipuof.conf.d"}) {
    if (!exists(path) || run({{"restorecon", "-R", "-n", "-v", path}}).out.empty()) continue;
    faults.push_back({path + " has a file with the wrong SELinux label",
                      fmt::format("run `restorecon -R {}`", path)});
  }
}

}  // namespace

std::vector<Check> selinux_checks() {
  return {{"selinux", "SELinux is off, or denies the pod nothing", check_selinux}};
}

}  // namespace gcipu
