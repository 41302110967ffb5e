#include <sys/stat.h>

#include <filesystem>

#include "common/files/files.hpp"
#include "common/host/link_use.hpp"
#include "common/host/netlink.hpp"
#include "common/text/text.hpp"
#include "ctl/base/system/selinux.hpp"
#include "ctl/host/receipt/snapshot.hpp"
#include "ctl/host/survey/firewall.hpp"
#include "ctl/host/survey/host_services.hpp"
#include "ctl/host/survey/managers.hpp"
#include "ctl/host/survey/service.hpp"
#include "ctl/host/survey/sockets.hpp"

namespace gcipu {
namespace {

void restore_link(const Snapshot::Link& before) {
  Netlink netlink;
  const KernelView kernel = netlink.dump();
  const KernelLink* link = kernel.find(before.name);
  if (link == nullptr) return;
  std::vector<Prefix> known = before.addresses;
  append(known, before.ours);
  const bool has_new_use = !find_other_use(*link, known, kernel).reason.empty() ||
                           links_with_ssh(kernel).contains(link->name);
  for (const Prefix& address : link->addresses) {
    if (contains(before.ours, address) && !contains(before.addresses, address))
      netlink.remove_address(link->index, address);
  }
  // A link that the host has since put to another use keeps its present settings.
  if (has_new_use) return;
  for (const Prefix& address : before.addresses) {
    if (contains(before.ours, address)) netlink.add_address(link->index, address);
  }
  if (link->mtu != before.mtu) netlink.set_mtu(link->index, before.mtu);
  if (!before.up) netlink.set_down(link->index);
}

void restore_path(const Snapshot::Path& before) {
  const std::string& path = before.path;
  const std::string action = "restore " + path;
  if (before.kind == PathKind::absent) {
    // A folder that holds someone else's files stays.
    if (std::remove(path.c_str()) < 0 && errno != ENOENT && errno != ENOTEMPTY)
      check_syscall(-1, action);
    return;
  }
  // If this fails, one of the next calls reports it.
  std::error_code ignored;
  std::filesystem::create_directories(
      before.kind == PathKind::folder ? path : path.substr(0, path.rfind('/')), ignored);
  if (before.kind == PathKind::file) write_file_durably(path, before.content.bytes, before.mode);
  if (before.kind == PathKind::folder) check_syscall(chmod(path.c_str(), before.mode), action);
  if (before.kind == PathKind::symlink) {
    unlink(path.c_str());
    check_syscall(symlink(before.content.bytes.c_str(), path.c_str()), action);
  }
  check_syscall(lchown(path.c_str(), before.owner, before.group), action);
  restore_label(path);
}

void restore_service(const Snapshot::Service& before, bool allow_disruption) {
  must_run({{"systemctl", "daemon-reload"}});
  if (before.enabled || before.vendors)
    must_run({{"systemctl", before.enabled ? "reenable" : "disable", service_unit}});
  if (!before.active) return;
  if (before.vendors || !daemon_status()) {
    must_run({{"systemctl", "start", service_unit}});
  } else {
    call_daemon(api::Reload{allow_disruption});
  }
}

/// Skips a rule that the vendor's service has added again by now.
void restore_nat_rule(const Command& restoration) {
  for (const FirewallChain& chain : read_firewall()) {
    for (const FirewallRule& rule : chain.rules) {
      if (rule.restoration == restoration) return;
    }
  }
  must_run(restoration);
}

}  // namespace

void restore(const Snapshot& snapshot, bool allow_disruption) {
  Words failures;
  const auto attempt = [&](const auto& action) {
    try {
      action();
    } catch (const Error& error) {
      failures.emplace_back(error.what());
    }
  };
  const auto& service = snapshot.service;
  if (service && !has_vendor_unit()) {
    if (service->vendors || !service->active)
      attempt([] { must_run({{"systemctl", "stop", service_unit}}); });
    if (service->vendors || !service->enabled)
      attempt([] { must_run({{"systemctl", "disable", service_unit}}); });
    run({{"systemctl", "reset-failed", service_unit}});
  }
  const bool daemon_stays = service && service->active && !service->vendors;
  for (const Snapshot::Link& link : snapshot.links) {
    // The daemon moves its own links back, and keeps the machines within reach meanwhile.
    if (!daemon_stays || link.addresses.empty()) attempt([&] { restore_link(link); });
  }
  // The history is listed only now, when the daemon has stopped adding files to it.
  Snapshot files{.paths = snapshot.paths};
  files.add_history();
  // Going backwards empties a folder before it is removed.
  for (auto entry = files.paths.rbegin(); entry != files.paths.rend(); ++entry)
    attempt([&] { restore_path(*entry); });
  if (std::ranges::any_of(snapshot.paths, is_manager_file, &Snapshot::Path::path))
    attempt(reload_managers);
  attempt([&] { restart_readers_of(transformed(snapshot.paths, &Snapshot::Path::path)); });
  // This fails only if the user has gone or has left the group already, and neither matters.
  for (const std::string& user : snapshot.members)
    run({{"gpasswd", "--delete", user, admin_group}});
  if (service) attempt([&] { restore_service(*service, allow_disruption); });
  for (const Snapshot::DhcpServer& server : snapshot.dhcp_servers) {
    if (server.enabled) attempt([&] { must_run({{"systemctl", "enable", server.unit}}); });
    attempt([&] { must_run({{"systemctl", "start", server.unit}}); });
  }
  for (const Command& rule : snapshot.nat_rules) attempt([&] { restore_nat_rule(rule); });
  for (const Opening& opening : snapshot.openings) attempt([&] { opening.close(); });
  if (!failures.empty()) {
    throw Error("not all could be put back: " + join(failures, "; "),
                "mend that, and run `direct-attach-setup uninstall`");
  }
}

}  // namespace gcipu
