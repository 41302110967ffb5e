#include "daemon/model/watch/bmc_logs.hpp"

#include "common/sha256.hpp"

namespace gcipu {
namespace {

/// A long backlog is copied over several reads, so that it does not swamp the journal.
constexpr size_t most_per_read = 100;

uint64_t fingerprint_of_entry(const BmcLogEntry& entry) {
  const auto text = fmt::format("{}\n{}\n{}", entry.id, entry.time.value_or(0), entry.message);
  const auto digest = sha256(text);
  // 48 bits are exact in any reader of JSON.
  return uint64_t{wire::u32(digest, 0)} << 16 | wire::u16(digest, 4);
}

}  // namespace

void BmcLogs::start(const input::HistoryOpened& history) {
  copied_ = history.copied;
  std::erase_if(*copied_, [&](const auto& entry) {
    if (context_.state.devices.contains(entry.first)) return false;
    context_.emit(effect::NoteCopied{entry.first, {}});
    return true;
  });
}

void BmcLogs::copy(const Mac& bmc, const std::vector<BmcLogEntry>& entries) {
  const Unit* unit = unit_with(context_.state.units, bmc);
  // The entries wait for the unit, so that they are found under its number.
  if (!copied_ || unit == nullptr) return;
  Fingerprints& copied = (*copied_)[bmc];
  const Fingerprints before = copied;
  Fingerprints absent = copied;
  for (const BmcLogEntry& entry : entries) {
    const uint64_t fingerprint = fingerprint_of_entry(entry);
    absent.erase(fingerprint);
    if (copied.size() >= before.size() + most_per_read || !copied.insert(fingerprint).second)
      continue;
    const std::string when =
        entry.time ? fmt::format(" ({} by its clock)", timestamp(*entry.time)) : "";
    context_.log(
        {.level = entry.level,
         .name = bmc_log_event,
         .message = fmt::format("unit {}'s BMC logged: {}{}", unit->number, entry.message, when),
         .mac = bmc,
         .unit = unit->number});
  }
  // A BMC that is starting may show an empty log once, so only a second miss counts.
  const Fingerprints missed_before = std::exchange(missed_[bmc], absent);
  for (const uint64_t fingerprint : absent) {
    if (missed_before.contains(fingerprint)) copied.erase(fingerprint);
  }
  if (copied != before) context_.emit(effect::NoteCopied{bmc, copied});
}

}  // namespace gcipu
