#include "daemon/store/state_folder.hpp"

#include <sys/stat.h>

#include <cerrno>
#include <random>

#include "common/files.hpp"
#include "daemon/store/journal.hpp"

namespace gcipu {
namespace {

Fd lock_directory(const std::string& path) {
  if (mkdir(path.c_str(), 0755) < 0 && errno != EEXIST) check_syscall(-1, "make " + path);
  Fd directory = try_lock_folder(path);
  if (!directory) throw Error("another gc-ipu-networkd is using " + path, "stop it first");
  return directory;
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
  if (load_from(state_path())) return;
  if (damage.empty()) {
    if (access((state_path() + ".bak").c_str(), F_OK) < 0) return;
    damage = state_path() + " is missing";
  }
  const std::string cause = damage;
  const bool restored = load_from(state_path() + ".bak");
  damage = cause + (restored ? "; the last good copy is in use" : "; the pod is learnt afresh");
  // The copy is one write behind, so a binding may be missing from it.
  state.swept.clear();
  text.clear();
}

void StateFolder::load_journal() {
  const auto journal = read_file(journal_path(), 2 * max_state_bytes);
  if (!journal) return;
  try {
    replay_journal(state, damage.empty() ? std::optional(text) : std::nullopt, *journal,
                   Clock::now());
  } catch (const Error& error) {
    if (damage.empty())
      damage = fmt::format("the latest leases were damaged ({}), and are found again by ARP",
                           error.what());
    state.swept.clear();
  }
  text.clear();
}

bool StateFolder::load_from(const std::string& file) {
  // A file that cannot be read at all is not damaged, and starting without it would lose it.
  const auto content = read_file(file, max_state_bytes);
  if (!content) return false;
  try {
    state = parse_state(file, *content, Clock::now());
    text = *content;
    return true;
  } catch (const StateTooNew&) {
    throw;
  } catch (const Error& error) {
    damage = fmt::format("the state was damaged ({}) and is set aside as {}", error.what(),
                         set_aside(file, "damaged"));
    return false;
  }
}

}  // namespace gcipu
