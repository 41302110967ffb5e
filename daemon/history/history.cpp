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
  accounts_saved_at_ = long_ago;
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

void History::start(const effect::AddUsage& addition) {
  worker_.submit([this, usage = addition.usage] { accounts_.add(usage); }, [](const auto&) {});
  // A crash loses what is unsaved, and a large pod's day is a megabyte to write.
  const auto interval =
      std::chrono::seconds(25) + addition.usage.machines.size() * std::chrono::milliseconds(250);
  if (Clock::now() - accounts_saved_at_ < interval) return;
  accounts_saved_at_ = long_ago;
  write_after({});
}

void History::add_up(Party party, std::time_t since, std::time_t until,
                     std::function<void(const Usage&, const std::optional<Error>&)> reader,
                     Callback refuse) {
  auto job = [this, since, until, reader = std::move(reader)](const Callback& done) {
    const auto total = std::make_shared<Usage>();
    worker_.submit([this, since, until, total] { *total = accounts_.read(since, until); },
                   [total, reader, done](const std::optional<Error>& failure) {
                     reader(*total, failure);
                     done();
                   });
  };
  readers_.wait(party, std::move(job), std::move(refuse));
}

void History::write_after(Duration delay) {
  if (has_begun_ && writes_under_way_ == 0 && !next_write_.is_set())
    next_write_.after(delay, [this] { write(); });
}

void History::write() {
  next_write_.cancel();
  ++writes_under_way_;
  waiting_.clear();
  const bool with_accounts = accounts_saved_at_ == long_ago;
  if (with_accounts) accounts_saved_at_ = Clock::now();
  worker_.submit(
      [this, events = std::exchange(events_, {}), notes = std::exchange(notes_, {}),
       with_accounts] {
        files_.add(events, notes);
        files_.save();
        if (with_accounts) accounts_.save();
      },
      [this](const std::optional<Error>& failure) {
        --writes_under_way_;
        if (failure) accounts_saved_at_ = long_ago;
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
