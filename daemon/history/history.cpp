#include "daemon/history/history.hpp"

namespace gcipu {
namespace {

/// Events come in bursts, and each write ends in a sync.
constexpr auto history_gathering_time = std::chrono::milliseconds(250);
constexpr auto history_retry_delay = std::chrono::seconds(2);
/// Past this many, while the disk hangs, only what has been rare is taken.
constexpr size_t max_waiting_events = 10000;
constexpr size_t few_events = 8;

/// Any device on the link, or any local user, can cause these without end.
bool is_chatter(const Event& event) {
  constexpr std::array names{
      "bus-joined",    "bus-lost",       "events-suppressed", "identified",     "lease",
      "lease-adopted", "lease-declined", "lease-refused",     "lease-released", "not-permitted"};
  return contains(names, event.name);
}

}  // namespace

History::~History() {
  if (has_begun_) write();
}

void History::begin() {
  has_begun_ = true;
  worker_.compute([this] { return files_.open(); }, submit_);
  write_after(history_gathering_time);
}

void History::record(const Event& event) {
  if (is_chatter(event)) return;
  const size_t of_its_kind = ++waiting_[{event.unit.value_or(0), event.name}];
  if (events_.size() >= max_waiting_events && of_its_kind > few_events) return;
  events_.push_back({timestamp(), event.unit, event.name, event.message, event.level,
                     api::unless_empty(event.serial), api::unless_empty(event.user)});
  // A burst is handed over before it reaches the limit.
  if (events_.size() >= max_waiting_events / 2 && has_begun_ && writes_under_way_ == 0) write();
  write_after(history_gathering_time);
}

void History::start(const effect::NoteCopied& note) {
  std::erase_if(notes_, [&](const effect::NoteCopied& earlier) { return earlier.bmc == note.bmc; });
  notes_.push_back(note);
  // The entries are in the journal already, and a crash before this write would repeat them.
  if (writes_under_way_ == 0) write();
}

void History::write_after(Duration delay) {
  if (has_begun_ && writes_under_way_ == 0 && !next_write_.is_set())
    next_write_.after(delay, [this] { write(); });
}

void History::write() {
  next_write_.cancel();
  ++writes_under_way_;
  waiting_.clear();
  worker_.submit(
      [this, events = std::exchange(events_, {}), notes = std::exchange(notes_, {})] {
        files_.add(events, notes);
        files_.save();
      },
      [this](const std::optional<Error>& failure) {
        --writes_under_way_;
        if (failure) write_after(history_retry_delay);
        if (!events_.empty() || !notes_.empty()) write_after(history_gathering_time);
        submit_(input::HistorySaved{failure ? failure->what() : ""});
      });
}

void History::read(Party party, HistoryQuery query, Reader reader, Callback refuse) {
  auto job = [this, query = std::move(query), reader = std::move(reader)](const Callback& done) {
    if (!events_.empty()) write();
    worker_.compute([this, query] { return files_.read(query); },
                    [reader, done](api::GetHistory::Reply reply) {
                      reader(std::move(reply));
                      done();
                    });
  };
  readers_.wait(party, std::move(job), std::move(refuse));
}

}  // namespace gcipu
