#include "daemon/store/store.hpp"

#include <sys/stat.h>

#include <cerrno>
#include <random>
#include <utility>

#include "common/files.hpp"
#include "common/json.hpp"

namespace gcipu {
namespace {

constexpr auto retry_delay = std::chrono::seconds(2);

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

void write_state(const std::string& path, const std::string& text) {
  write_file_durably(path, text, 0600, KeepOld::as_bak);
}

bool is_ours(const std::string& config_path) {
  try {
    const auto text = read_file(config_path, max_state_bytes);
    return !text || !member(parse_json(*text).value_or(Json()), written_by_key).is_null();
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

Store::Store(Loop& loop, std::string directory)
    : directory_(std::move(directory)),
      lock_(lock_directory(directory_)),
      next_write_(loop),
      next_publish_(loop),
      worker_(loop) {
  load();
  if (state.salt.empty()) state.salt = new_salt();
}

Store::~Store() {
  if (revision_ == saved_revision_) return;
  worker_.submit([path = state_path(), text = format_state(state)] { write_state(path, text); },
                 [](const auto&) {});
}

void Store::load() {
  if (load_from(state_path())) return;
  if (damage_.empty()) {
    if (access((state_path() + ".bak").c_str(), F_OK) < 0) return;
    damage_ = state_path() + " is missing";
  }
  const std::string damage = damage_;
  const bool restored = load_from(state_path() + ".bak");
  damage_ = damage + (restored ? "; the last good copy is in use" : "; the pod is learnt afresh");
  // The copy is one write behind, so a binding may be missing from it.
  state.swept.clear();
  saved_text_.clear();
}

bool Store::load_from(const std::string& path) {
  // A file that cannot be read at all is not damaged, and starting without it would lose it.
  const auto text = read_file(path, max_state_bytes);
  if (!text) return false;
  try {
    state = parse_state(path, *text);
    saved_text_ = *text;
    return true;
  } catch (const StateTooNew&) {
    throw;
  } catch (const Error& error) {
    damage_ = fmt::format("the state was damaged ({}) and is set aside as {}", error.what(),
                          set_aside(path, "damaged"));
    return false;
  }
}

uint64_t Store::touch() {
  if (!writing_ && !next_write_.is_set()) next_write_.after({}, [this] { write(); });
  return ++revision_;
}

void Store::save(Worker::Done done) { waiters_.push_back({touch(), std::move(done)}); }

void Store::write() {
  const uint64_t revision = revision_;
  std::string text = format_state(state);
  if (text == saved_text_) return finish_write(revision, std::nullopt);
  writing_ = true;
  worker_.submit([path = state_path(), text] { write_state(path, text); },
                 [this, revision, text](const std::optional<Error>& failure) {
                   writing_ = false;
                   // A failed write may have got as far as the rename.
                   saved_text_ = failure ? "" : text;
                   finish_write(revision, failure);
                 });
}

void Store::finish_write(uint64_t revision, const std::optional<Error>& failure) {
  failure_ = failure ? failure->what() : "";
  if (!failure) saved_revision_ = revision;
  if (saved_revision_ != revision_) {
    next_write_.after(failure ? retry_delay : Duration(), [this] { write(); });
  }
  for (Waiter& waiter : std::exchange(waiters_, {})) {
    if (waiter.revision <= revision) {
      waiter.done(failure);
    } else {
      waiters_.push_back(std::move(waiter));
    }
  }
  if (on_written) on_written();
}

void Store::publish(std::string config) {
  config_ = std::move(config);
  if (!next_publish_.is_set()) write_config();
}

void Store::write_config() {
  if (publishing_ || config_ == published_config_) return;
  publishing_ = true;
  worker_.submit(
      [path = directory_ + "/config.json", text = config_] {
        if (!is_ours(path)) set_aside(path, "original");
        write_file_durably(path, text, 0644);
      },
      [this, text = config_](const std::optional<Error>& failure) {
        publishing_ = false;
        publish_failure_ = failure ? failure->what() : "";
        published_config_ = failure ? "" : text;
        if (on_written) on_written();
        next_publish_.after(failure ? retry_delay : Duration(), [this] { write_config(); });
      });
}

Warnings Store::warnings() const {
  Warnings warnings;
  if (!damage_.empty()) {
    warnings.push_back({"state-damaged", "", damage_,
                        "check the units, pins and forwarding in `gcctl status`, then run "
                        "`gcctl reload` to clear this"});
  }
  const std::string fix = fmt::format("make room in {}, or make it writable", directory_);
  if (!failure_.empty()) {
    warnings.push_back({"state-not-saved", "", failure_ + ", so new devices get no lease", fix});
  } else if (!publish_failure_.empty()) {
    warnings.push_back({"state-not-saved", "", publish_failure_, fix});
  }
  return warnings;
}

}  // namespace gcipu
