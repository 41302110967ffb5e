#include "daemon/store/store.hpp"

#include <fcntl.h>

#include "common/files/files.hpp"
#include "common/text/json.hpp"
#include "daemon/store/state_file.hpp"

namespace gcipu {
namespace {

constexpr auto retry_delay = std::chrono::seconds(2);

bool is_ours(const std::string& config_path) try {
  const auto text = read_file(config_path, max_state_bytes);
  return !text || !member(parse_json(*text).value_or(Json()), written_by_key).is_null();
} catch (const Error&) {
  return false;
}

}  // namespace

Store::~Store() {
  worker_.submit(
      [this, is_saved = revision_ == saved_revision_] {
        if (!is_saved || planner_.has_journal()) folder_.write(SavePlanner().next(state_));
      },
      [](const auto&) {});
}

void Store::start(const effect::SaveState& save) {
  revision_ = save.revision;
  asked_.push_back(save);
  if (!writing_ && !next_write_.is_set()) next_write_.after({}, [this] { write(); });
}

void Store::write() {
  for (const effect::SaveState& save : std::exchange(asked_, {})) planner_.note(save);
  std::function<SavePlanner::Write()> plan;
  if (planner_.needs_whole_state()) {
    // Formatting a large state would hold up DHCP for ten times as long as copying it does.
    plan = [this, copy = std::make_shared<const State>(state_)] { return planner_.next(*copy); };
  } else {
    plan = [next = planner_.next(state_)] { return next; };
  }
  writing_ = true;
  worker_.submit(
      [this, plan = std::move(plan)] {
        if (const auto next = plan(); next.kind != SavePlanner::Write::Kind::nothing)
          folder_.write(next);
      },
      [this, revision = revision_](const std::optional<Error>& failure) {
        writing_ = false;
        // A failed write may have got part of the way.
        if (failure) planner_ = SavePlanner();
        finish_write(revision, failure);
      });
}

void Store::finish_write(uint64_t revision, const std::optional<Error>& failure) {
  if (!failure) saved_revision_ = revision;
  if (saved_revision_ != revision_)
    next_write_.after(failure ? retry_delay : Duration(), [this] { write(); });
  submit_(input::StateSaved{revision, failure ? failure->what() : ""});
}

void Store::publish(const api::Status& status) {
  unpublished_ = std::make_shared<const api::Status>(status);
  if (!next_publish_.is_set()) write_config();
  mark_firmware_writes();
}

void Store::write_config() {
  if (publishing_ || !unpublished_) return;
  publishing_ = true;
  const auto status = std::exchange(unpublished_, nullptr);
  worker_.submit(
      [this, status] {
        std::string text = published_config(*status);
        if (text == published_config_) return;
        const std::string path = folder_.path + "/config.json";
        published_config_.clear();
        if (!is_ours(path)) set_aside(path, "original");
        write_file_durably(path, text, 0644);
        published_config_ = std::move(text);
      },
      [this, status](const std::optional<Error>& failure) {
        publishing_ = false;
        if (failure && !unpublished_) unpublished_ = status;
        next_publish_.after(failure ? retry_delay : Duration(), [this] { write_config(); });
        submit_(input::ConfigPublished{failure ? failure->what() : ""});
      });
}

/// While the file `writing` exists, gc-ipu-network-inhibit.service holds off a shutdown. The daemon
/// cannot do that itself, because it is not root.
void Store::mark_firmware_writes() {
  const bool is_wanted = std::ranges::any_of(
      state_.devices, [](const auto& entry) { return entry.second.write.is_running; });
  if (has_marker_ == is_wanted) return;
  const std::string path = folder_.path + "/writing";
  if (!is_wanted) unlink(path.c_str());
  has_marker_ = is_wanted && Fd(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0644));
}

}  // namespace gcipu
