#include "daemon/model/watch/bmc_logs.hpp"

#include "common/base/sha256.hpp"

namespace gcipu {
namespace {

/// Many long backlogs are copied over several reads, so that they do not swamp the journal.
constexpr size_t share_per_read = 100;
constexpr size_t spare_per_minute = max_log_entries;

uint64_t fingerprint_of_entry(const BmcLogEntry& entry, const std::string& message) {
  const auto text = fmt::format("{}\n{}\n{}", entry.id, entry.time.value_or(0), message);
  const auto digest = sha256(text);
  // 48 bits are exact in any reader of JSON.
  return uint64_t{wire::u32(digest, 0)} << 16 | wire::u16(digest, 4);
}

}  // namespace

void BmcLogs::start(const input::HistoryOpened& history) {
  copied_ = history.copied;
  std::erase_if(*copied_, [&](const auto& entry) {
    if (state_.devices.contains(entry.first)) return false;
    outbox_.emit(effect::NoteCopied{entry.first, {}});
    return true;
  });
}

void BmcLogs::copy(const Mac& bmc, const input::HealthRead& read, const Credentials& credentials) {
  if (!copied_ || !read.log) return;
  const Unit* unit = unit_with(state_.units, bmc);
  // The entries wait for the unit, so that they are found under its number.
  if (unit == nullptr) return;
  if (now() >= next_minute_) {
    next_minute_ = now() + std::chrono::minutes(1);
    spare_ = spare_per_minute;
  }
  Fingerprints& copied = (*copied_)[bmc];
  const Fingerprints before = copied;
  Fingerprints absent = copied;
  size_t share = share_per_read;
  for (const BmcLogEntry& entry : *read.log) {
    // Both APIs may show one entry, and only its bare message is the same in both.
    const uint64_t whole = fingerprint_of_entry(entry, entry.message);
    const uint64_t bare =
        entry.bare_message.empty() ? whole : fingerprint_of_entry(entry, entry.bare_message);
    absent.erase(bare);
    if (copied.contains(whole)) copied.insert(bare);
    size_t& allowance = share > 0 ? share : spare_;
    if (allowance == 0 || !copied.insert(bare).second) continue;
    --allowance;
    const std::string when =
        entry.time ? fmt::format(" ({} by its clock)", timestamp(*entry.time)) : "";
    std::string message = entry.message;
    for (const std::string& password : credentials.passwords()) blot_out(message, password);
    outbox_.log({.level = entry.level,
                 .name = bmc_log_event,
                 .message = fmt::format("unit {}'s BMC logged: {}{}", unit->number, message, when),
                 .mac = bmc,
                 .unit = unit->number});
  }
  // What is absent may be in a log that was not read, so it is kept for as long as there is room.
  if (!read.log_trouble.empty() && absent.size() <= 4 * max_log_entries) absent.clear();
  // A BMC that is starting may show an empty log once, so only a second miss counts.
  const Fingerprints missed_before = std::exchange(missed_[bmc], absent);
  for (const uint64_t fingerprint : absent) {
    if (missed_before.contains(fingerprint)) copied.erase(fingerprint);
  }
  if (copied != before) outbox_.emit(effect::NoteCopied{bmc, copied});
}

}  // namespace gcipu
