#include <sys/stat.h>

#include <boost/scope_exit.hpp>

#include "common/files/files.hpp"
#include "common/files/peek.hpp"
#include "common/host/netlink.hpp"
#include "common/text/document.hpp"
#include "ctl/base/client/history.hpp"
#include "ctl/host/backup/backup.hpp"
#include "ctl/host/backup/old_links.hpp"
#include "ctl/host/survey/service.hpp"
#include "ctl/ops/install/steps.hpp"

namespace gcipu {
namespace {

LinkNames hear_links(Session& session, const Host& host, const std::vector<OldLink>& old,
                     const Words& names) {
  // A DHCP client that has no answer asks again within 64 s.
  const double seconds = std::min(session.options.timeout_seconds, 70.0);
  if (geteuid() != 0 || old.empty()) return {};
  auto candidates =
      transformed(names, [&](const std::string& name) { return host.port(name)->link; });
  if (session.options.consent.dry_run)
    candidates = filtered(candidates, [](const KernelLink& link) { return link.up; });
  if (candidates.empty()) return {};
  session.console.progress("listening for the machines on " +
                           join(transformed(candidates, &KernelLink::name)));
  // A link that is down hears nothing, so it is up while we listen.
  Netlink netlink;
  const auto were_down = filtered(candidates, [](const KernelLink& link) { return !link.up; });
  for (const KernelLink& link : were_down) netlink.set_up(link.index);
  BOOST_SCOPE_EXIT_ALL(&) {
    for (const KernelLink& link : were_down) {
      try {
        netlink.set_down(link.index);
      } catch (const Error& error) {
        print_error("direct-attach-setup", error);
      }
    }
  };
  return listen_for_parts(old, candidates, std::chrono::duration<double>(seconds));
}

/// Where the machines are silent, the flags count in unit order, and then the old names.
LinkNames match_links(Session& session, const Host& host, std::vector<OldLink> old,
                      bool is_switched) {
  const AnswerFlags& flags = session.options.answers;
  const auto require = [&](const std::string& name) {
    is_switched ? host.require_shareable(name) : host.require_available(name);
  };
  std::ranges::for_each(flags.rnic, require);
  if (!flags.rnic.empty() && flags.rnic.size() + 1 != old.size()) {
    throw Error(ErrorKind::invalid_argument,
                "the backup has " + counted(old.size() - 1, "RDMA link"),
                "give as many with --rnic");
  }
  const std::vector<OldLink> all = old;
  LinkNames names;
  Words free = is_switched ? host.shareable_links() : host.available_links();
  if (!flags.mgmt.empty()) {
    require(flags.mgmt);
    names[old.front().name] = flags.mgmt;
    old.erase(old.begin());
    if (!flags.rnic.empty()) free = flags.rnic;
    std::erase(free, flags.mgmt);
  }
  names.merge(hear_links(session, host, old, free));
  for (const auto& [before, now] : names) std::erase(free, now);
  for (const OldLink& link : all) {
    const std::string end = link.is_management ? "the management ports"
                            : is_switched      ? "the RDMA switch"
                                               : fmt::format("unit {}", link.unit);
    if (!names.contains(link.name)) {
      const Words choices =
          link.is_management || flags.rnic.empty() ? Words{link.name} : flags.rnic;
      const std::string* choice =
          find_where(choices, [&](const std::string& name) { return contains(free, name); });
      if (choice == nullptr) {
        throw Error(
            fmt::format("no link is seen to lead to {}, as {} did", end, printable(link.name)),
            "check that cable, or name the links with --mgmt and, in unit order, --rnic; nothing "
            "has changed");
      }
      names[link.name] = *choice;
      std::erase(free, *choice);
    }
    session.console.say(fmt::format("{} takes the place of {}, to {}.", names.at(link.name),
                                    printable(link.name), end));
  }
  return names;
}

/// The daemon's files are private, as it makes them.
void restore_daemons_files(Receipt& receipt, const Bundle& files) {
  const Account daemon = service_account();
  receipt.note_daemons_files();
  if (mkdir(default_state_dir, 0755) == 0)
    check_syscall(chown(default_state_dir, daemon.uid, daemon.gid), "give the daemon its folder");
  const FilesAs as_daemon(daemon);
  // What is left of another pod's state would be taken for a part of this one.
  for (const char* name : {journal_seal_name, state_journal_name, "state.json.bak"})
    remove_file_durably(fmt::format("{}/{}", default_state_dir, name));
  for (const auto& [name, content] : files) {
    if (name.starts_with(state_prefix)) write_file_durably(place_of(name), content, 0600);
  }
}

/// The changes refer to `files`, since a history is too large to copy.
Changes restore_files(const Bundle& files) {
  Changes changes;
  for (const auto& [name, content] : files) {
    if (name.starts_with(state_prefix)) continue;
    const std::string path = place_of(name);
    changes.push_back({"write " + printable(path, 400), [path, &text = content](Receipt& receipt) {
                         receipt.write_file(path, text, 0644);
                       }});
  }
  changes.push_back({fmt::format("write the state and the history in {}", default_state_dir),
                     [&files](Receipt& receipt) { restore_daemons_files(receipt, files); }});
  return changes;
}

/// Either the host or the backup may have the only copy of a password, so the two are merged.
void restore_passwords(Console& console, const Bundle& files, Answers& answers) {
  if (!files.contains(credentials_in_backup)) return;
  const std::string on_file = credentials_on_file();
  struct stat info {};
  stat(default_credentials_path, &info);
  const std::string merged = restored_credentials(files, on_file, info.st_mtime);
  if (merged != on_file) answers.credentials = merged;
  const std::string& saved = files.at(credentials_in_backup);
  if (parse_credentials(credentials_in_backup, saved) != parse_credentials("", merged))
    console.say(fmt::format("The passwords in {} that are newer than the backup's stay.",
                            default_credentials_path));
}

void leave_out_what_is_missing(Session& session, const Host& host, Json& settings, Json& state) {
  const std::string outside = string_member(settings, "ext_net_if");
  if (!session.options.answers.ext_net_if.empty()) {
    settings["ext_net_if"] = session.options.answers.ext_net_if;
  } else if (!outside.empty() && host.port(outside) == nullptr) {
    throw Error(fmt::format("the web ports were forwarded from {}, which this host does not have",
                            printable(outside)),
                "give the link to your site's network with --ext-net-if; nothing has changed");
  }
  const std::string folder = string_member(member(state, "release"), "folder");
  if (folder.empty() || exists(folder)) return;
  session.console.warn(fmt::format(
      "The release in {} is not on this host. Add it again with `rack_tool release add`.",
      printable(folder, 400)));
  state["release"] = nullptr;
}

}  // namespace

void back_up(Session& session) {
  refuse_if_locked();
  const std::string& path = session.options.file;
  if (daemon_status()) call_daemon(end_of_history);
  Words omissions;
  Bundle files = gather_backup(omissions);
  if (!files.contains(settings_in_backup) || !files.contains(state_in_backup))
    throw Error("no pod is set up on this host",
                "run this where `direct-attach-setup install` was run");
  if (!parse_settings(settings_in_backup, files.at(settings_in_backup)).has_pod())
    throw Error("this host has no pod, and its PCIe IPUs stay with it",
                "on a new host, run `direct-attach-setup install`");
  // A restore would refuse what the daemon refuses, and that is better known now.
  check_plan(files.at(settings_in_backup));
  const Change write{fmt::format("write {} to {}", counted(files.size(), "file"), path),
                     [&](Receipt&) { write_backup(path, std::move(files)); }};
  session.offer({write}, /*given_by_flag=*/true, "");
  for (const std::string& omission : omissions)
    session.console.warn(fmt::format("The backup lacks {}.", omission));
  session.console.say(
      "It holds the machines' passwords. Keep it as safe as them, and on another host.");
}

void restore_host(Session& session) {
  Bundle files = read_backup(session.options.file);
  const Host host = survey_host();
  if (host.status || !host.earlier.is_null() || exists(place_of(state_in_backup))) {
    throw Error("this host has a pod already, so nothing has changed",
                "to go on with that one, run `direct-attach-setup install`; to replace it, run "
                "`direct-attach-setup uninstall` first");
  }
  Answers answers{Document(settings_in_backup, files.at(settings_in_backup)).tidied()};
  const bool is_switched = settings_from(answers.settings).is_switched();
  Json state = parse_json(files.at(state_in_backup)).value();
  const std::vector<OldLink> old = old_links_in(state);
  if (old.empty()) throw Error("the backup names no link", "make another on the old host");
  leave_out_what_is_missing(session, host, answers.settings, state);
  restore_passwords(session.console, files, answers);

  const LinkNames names = match_links(session, host, old, is_switched);
  rename_in_settings(answers.settings, names);
  rename_in_state(state, names);
  check_against(host, settings_from(answers.settings));
  for (const char* name : {settings_in_backup, credentials_in_backup, manifest_in_backup})
    files.erase(name);
  files[state_in_backup] = to_text(state, 1) + "\n";
  answers.restored = restore_files(files);
  apply_answers(session, host, answers);
}

}  // namespace gcipu
