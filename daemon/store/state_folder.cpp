#include "daemon/store/state_folder.hpp"

#include <sys/stat.h>

#include <cerrno>
#include <random>

#include "common/files/files.hpp"
#include "common/files/peek.hpp"

namespace gcipu {
namespace {

LockFile lock_directory(const std::string& path) {
  if (mkdir(path.c_str(), 0755) < 0 && errno != EEXIST) check_syscall(-1, "make " + path);
  try {
    if (LockFile lock(path + "/" + state_lock_name, O_RDONLY); lock) return lock;
  } catch (const Error&) {
    // The machines need their leases on a full or read-only disk too. The socket still keeps a
    // second daemon out.
    return {};
  }
  throw Error("another gc-ipu-networkd is using " + path, "stop it first");
}

/// Says what is wrong with a file, and keeps it from being replaced.
std::string keep_damaged(const std::string& file, const Error& error) try {
  return fmt::format("was damaged ({}) and is set aside as {}", error.what(),
                     set_aside(file, "damaged"));
} catch (const Error&) {
  return fmt::format("is damaged ({})", error.what());
}

std::string new_salt() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

}  // namespace

StateFolder::StateFolder(std::string folder) : path(std::move(folder)), lock(lock_directory(path)) {
  load();
  load_journal();
  if (state.salt.empty()) state.salt = new_salt();
}

void StateFolder::load() {
  std::optional<std::string> content;
  try {
    content = read_file(state_path(), max_state_bytes);
  } catch (const Error& error) {
    // The file may be sound, so it gives way only to a spare, and never to a fresh start.
    if (peek(spare_path()).empty()) throw;
    damage = "the state " + keep_damaged(state_path(), error);
  }
  if (load_from(state_path(), content)) return;
  if (damage.empty()) {
    if (!exists(spare_path()) && !exists(journal_path())) return;
    damage = state_path() + " is missing";
  }
  const std::string cause = damage;
  const bool restored = load_from(spare_path(), read_file(spare_path(), max_state_bytes));
  damage = cause + (restored ? "; the last good copy is in use" : "; the pod is learnt afresh");
  // A disk that has lost one file may have lost a binding too.
  state.swept.clear();
  text.clear();
}

void StateFolder::load_journal() {
  if (!exists(journal_path()) && !exists(seal_path())) return;
  std::string fault;
  try {
    const auto journal = read_file(journal_path(), 2 * max_state_bytes);
    const std::string seal = peek(seal_path()) + "\n";
    fault = journal ? replay_journal(state, damage.empty() ? std::optional(text) : std::nullopt,
                                     *journal, Clock::now(), seal)
                    : "it is missing";
  } catch (const Error& error) {
    fault = "it " + keep_damaged(journal_path(), error);
  }
  text.clear();
  if (fault.empty()) return;
  state.swept.clear();
  if (damage.empty())
    damage = fmt::format(
        "the last minute's changes may be lost from {} ({}); leases are found again by ARP",
        journal_path(), fault);
}

bool StateFolder::load_from(const std::string& file, const std::optional<std::string>& content) {
  if (!content) return false;
  try {
    state = parse_state(file, *content, Clock::now());
    text = *content;
    return true;
  } catch (const StateTooNew&) {
    throw;
  } catch (const Error& error) {
    damage = "the state " + keep_damaged(file, error);
    return false;
  }
}

void StateFolder::write(const SavePlanner::Write& change) const {
  if (change.kind == SavePlanner::Write::Kind::add_to_journal) {
    // A journal begins whole, so that one without its first line is surely damaged.
    exists(journal_path()) ? append_lines_durably(journal_path(), change.text, 0600)
                           : write_file_durably(journal_path(), change.text, 0600);
    // A seal never gets shorter. One that lags only notices less, so a lease does not wait for it.
    const Fd seal(open(seal_path().c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
    [[maybe_unused]] const ssize_t may_fail =
        pwrite(seal.get(), change.seal.data(), change.seal.size(), 0);
    return;
  }
  // The spare goes first, so that it never lacks what state.json has.
  write_file_durably(spare_path(), change.text, 0600);
  remove_file_durably(seal_path());
  write_file_durably(state_path(), change.text, 0600);
  remove_file_durably(journal_path());
}

}  // namespace gcipu
