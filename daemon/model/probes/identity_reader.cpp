#include "daemon/model/probes/identity_reader.hpp"

#include "common/text/serial.hpp"

namespace gcipu {
namespace {

constexpr auto metrics_interval = std::chrono::seconds(60);
constexpr auto twin_memory = std::chrono::minutes(10);

}  // namespace

bool IdentityReader::doubts_role() const {
  return device_.role == Role::gateway && identity_.cable.empty() && identity_.serial.empty() &&
         age() > metrics_interval;
}

bool IdentityReader::wants_metrics() const {
  return (identity_.serial.empty() || is_wanted_) && age() > metrics_interval;
}

void IdentityReader::take_labels(const std::vector<std::string>& labels) {
  // An exporter can answer before it has read the serial.
  constexpr int quick_retries = 20;
  if (labels.empty() && ++fruitless_reads_ < quick_retries) return;
  identity_.labels = labels;
  is_wanted_ = false;
  read_at_ = now();
}

bool IdentityReader::take_maker(const std::string& maker, bool is_pinned) {
  identity_.foreign_maker = is_pinned || looks_like_serial(identity_.serial) ? "" : maker;
  return !identity_.foreign_maker.empty();
}

void IdentityReader::take_certificate(const std::string& presented) {
  Trust& trust = device_.trust;
  // A certificate that has been replaced does not come back, unless two devices take turns.
  if (presented == trust.certificate.known && trust.certificate.has_changed()) {
    trust.twin_certificate = trust.certificate.seen;
    twin_seen_at_ = now();
  }
  if (now() - twin_seen_at_ > twin_memory) trust.twin_certificate.clear();
  if (!trust.certificate.see(presented)) return;
  outbox_.log({Level::info, "repinned",
               fmt::format("the certificate of the BMC {} is pinned anew, after maintenance: {}",
                           probe_.mac, presented),
               probe_.link, probe_.mac, probe_.address});
}

bool IdentityReader::wants_visit() const {
  // The delay grows from 2 seconds to about 2 minutes.
  const auto delay = std::chrono::seconds(1 << std::clamp(fruitless_reads_, 1, 7));
  // Only a visit that succeeds ends the warning about one that failed.
  return (is_wanted_ || !device_.reading.trouble.empty()) && age() >= delay;
}

void IdentityReader::begin_visit() {
  read_at_ = now();
  was_asked_meanwhile_ = false;
}

void IdentityReader::take_inventory(const input::InventoryRead& found) {
  identity_.has_been_read = true;
  if (found.clock) device_.reading.clock_error = *found.clock - wall();
  const std::string earlier = std::exchange(identity_.firmware, found.firmware);
  if (!found.firmware.empty() && found.firmware != earlier) {
    outbox_.log({.name = "firmware",
                 .message = fmt::format("the BMC {} runs firmware {}{}", probe_.mac, found.firmware,
                                        earlier.empty() ? "" : ", and ran " + earlier),
                 .mac = probe_.mac,
                 .serial = found.serial});
  }
  // A BMC that is in a unit already is one of ours, whoever built its chassis.
  identity_.has_foreign_chassis = found.has_foreign_chassis && found.serial.empty() &&
                                  identity_.serial.empty() &&
                                  unit_with(state_.units, probe_.mac) == nullptr;
  if (found.serial.empty()) {
    // With trouble, the visit fails, and is counted then.
    if (found.trouble.empty()) ++fruitless_reads_;
    return;
  }
  identity_.serial = found.serial;
  identity_.serial_source = found.serial_source;
  is_wanted_ = was_asked_meanwhile_;
}

void IdentityReader::note_failure(const std::string& trouble) {
  ++fruitless_reads_;
  device_.reading.trouble = trouble;
}

}  // namespace gcipu
