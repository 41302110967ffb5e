#include "ctl/host/receipt/receipt.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <filesystem>

#include "common/files/files.hpp"
#include "common/files/peek.hpp"
#include "ctl/base/system/credentials_file.hpp"
#include "ctl/base/system/selinux.hpp"
#include "ctl/host/backup/backup.hpp"
#include "ctl/host/survey/service.hpp"

namespace gcipu {
namespace {

namespace fs = std::filesystem;

// Root acts on what the receipt says, so it is not kept in a folder that the daemon can write to.
constexpr const char* receipt_folder = "/var/lib/gc-ipu-network-setup";
constexpr const char* receipt_path = "/var/lib/gc-ipu-network-setup/receipt.json";
constexpr size_t max_receipt_bytes = size_t{64} << 20;

/// A receipt that has this file as absent says that there was no history at all.
constexpr const char* mark_of_history = "history.jsonl";

std::string in_daemons_folder(const std::string& name) {
  return fmt::format("{}/{}", default_state_dir, name);
}

Snapshot::Path look_at(const std::string& path) {
  struct stat info {};
  if (lstat(path.c_str(), &info) < 0) return {path};
  Snapshot::Path entry{path, PathKind::folder, info.st_mode & 07777, info.st_uid, info.st_gid};
  if (S_ISLNK(info.st_mode)) {
    entry.kind = PathKind::symlink;
    entry.content.bytes = fs::read_symlink(path);
  } else if (!S_ISDIR(info.st_mode)) {
    entry.kind = PathKind::file;
    entry.content.bytes = read_file(path, max_receipt_bytes / 8).value_or("");
  }
  return entry;
}

}  // namespace

Receipt::Receipt()
    : lock_(open("/run/direct-attach-setup.lock", O_RDWR | O_CREAT | O_CLOEXEC, 0600)) {
  check_syscall(lock_.get(), "take the lock in /run");
  if (flock(lock_.get(), LOCK_EX | LOCK_NB) < 0)
    throw Error("another direct-attach-setup is running", "wait for it to end");
  if (exists(fs::path(default_credentials_path).parent_path())) {
    credentials_lock_ = try_lock_credentials(default_credentials_path);
    if (!credentials_lock_)
      throw Error("`rack_tool password rotate` is running", "wait for it to end");
  }
  earlier_ = read();
}

std::optional<Snapshot> Receipt::read() {
  const auto text = read_file(receipt_path, max_receipt_bytes);
  return text ? std::optional(parse_snapshot(receipt_path, *text)) : std::nullopt;
}

void Receipt::remove() {
  unlink(receipt_path);
  rmdir(receipt_folder);
}

void Receipt::save() const {
  Snapshot all = earlier_.value_or(Snapshot{});
  all.merge(this_run_);
  mkdir(receipt_folder, 0700);
  write_file_durably(receipt_path, format_snapshot(all), 0600);
}

void Receipt::note(const Snapshot& before) {
  this_run_.merge(before);
  save();
}

void Receipt::note_path(const std::string& path) {
  Snapshot before{.paths = {look_at(path)}};
  for (fs::path above = fs::path(path).parent_path(); !exists(above); above = above.parent_path())
    before.paths.push_back({above});
  note(before);
}

void Receipt::note_service() {
  if (!this_run_.service)
    note({.service = {{service_is("enabled"), service_is("active"), has_vendor_unit()}}});
}

void Receipt::note_daemons_files() {
  note_path(default_state_dir);
  Words names = names_in(default_state_dir);
  // A history is large, and what it has gained is true even if this run is undone.
  if (std::erase_if(names, is_history_file) == 0) names.emplace_back(mark_of_history);
  append(names, std::array{"state.json", "state.json.bak", state_journal_name, journal_seal_name,
                           state_lock_name, "config.json", "config.json.original"});
  for (const std::string& name : names) note_path(in_daemons_folder(name));
}

void Receipt::forget_opening(const Opening& opening) {
  if (earlier_) std::erase(earlier_->openings, opening);
  save();
}

void Receipt::write_file(const std::string& path, const std::string& content, mode_t mode,
                         gid_t group) {
  note_path(path);
  // If this fails, the write reports it.
  std::error_code ignored;
  fs::create_directories(fs::path(path).parent_path(), ignored);
  write_file_durably(path, content, mode);
  check_syscall(chown(path.c_str(), 0, group), "set the group of " + path);
  restore_label(path);
}

void Receipt::remove_file(const std::string& path) {
  note_path(path);
  check_syscall(unlink(path.c_str()), "remove " + path);
}

void Receipt::roll_back(bool allow_disruption) {
  restore(this_run_, allow_disruption);
  this_run_ = {};
  earlier_ ? save() : remove();
}

void Snapshot::add_history() {
  const auto was_absent = [&](const std::string& path) {
    const auto* entry = find_by(paths, &Snapshot::Path::path, path);
    return entry != nullptr && entry->kind == PathKind::absent;
  };
  if (!was_absent(default_state_dir) && !was_absent(in_daemons_folder(mark_of_history))) return;
  merge({.paths = transformed(
             filtered(names_in(default_state_dir), is_history_file),
             [](const std::string& name) { return Snapshot::Path{in_daemons_folder(name)}; })});
}

}  // namespace gcipu
