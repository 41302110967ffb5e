#include "daemon/model/watch/ipu_watch.hpp"

#include "common/api/room.hpp"
#include "common/api/warning_table.hpp"

namespace gcipu {
namespace {

using api::IpuState;

/// This allows for two runs of the timer that are lost.
constexpr auto ipu_freshness = std::chrono::seconds(100);
constexpr int most_pcie_ipus = 256;
constexpr int ipus_of_a_unit = ipus_per_machine;

void check_reading(const api::Ipu& ipu, const Report& report) {
  const auto is_plain = [](const std::optional<std::string>& text) {
    return is_plain_text(text.value_or(""));
  };
  if ((ipu.unit && report.unit_of({.unit = ipu.unit}) == nullptr) || ipu.index < 0 ||
      ipu.index >= (ipu.unit ? ipus_of_a_unit : most_pcie_ipus) || ipu.state < IpuState::ok ||
      !is_plain(ipu.partition) || !is_plain(ipu.user) || !is_plain(ipu.error)) {
    throw Error(ErrorKind::invalid_argument, "that is not a list of IPUs",
                "give each a unit of the pod, an index from 0 to 3, and texts of up to 120 "
                "printable characters");
  }
}

}  // namespace

void IpuWatch::take(const api::RecordIpus& request, const Report& report) {
  for (const api::Ipu& ipu : request.ipus) check_reading(ipu, report);
  for (const api::Ipu& ipu : request.ipus) {
    Reading& reading = readings_[{ipu.unit.value_or(0), ipu.index}];
    if (!ipu.unit && (reading.ipu.state == IpuState::error) != (ipu.state == IpuState::error))
      outbox_.changed();
    reading = {ipu, now()};
    listed_ = timestamp(wall());
    const api::Unit* unit = ipu.unit ? report.unit_of({.unit = ipu.unit}) : nullptr;
    if (unit == nullptr || !unit->gateway) continue;
    auto& errors = errors_[unit->gateway->mac.value()];
    const size_t known = errors.size();
    if (ipu.state == IpuState::ok) errors.erase(ipu.index);
    if (ipu.state == IpuState::error)
      errors.try_emplace(ipu.index, ipu.error.value_or("no cause is given"));
    if (errors.size() != known) outbox_.changed_units({unit->unit});
  }
  std::erase_if(errors_, [](const auto& entry) { return entry.second.empty(); });
}

void IpuWatch::forget_errors(const api::Unit& unit) {
  if (unit.gateway) errors_.erase(unit.gateway->mac.value());
}

void IpuWatch::assess(Report& report) {
  std::erase_if(errors_,
                [&](const auto& entry) { return !report.unit_numbers.contains(entry.first); });
  for (const auto& [gateway, errors] : errors_) {
    const int unit = report.unit_numbers.at(gateway);
    for (const auto& [index, cause] : errors) {
      report.warnings.push_back(
          warn.ipu_error({.unit = unit, .number = index + 1}, unit, index, cause));
      // It ranks with a sensor that is a tenth past its limit.
      report.warnings.back().excess = 0.1;
    }
  }
  for (const auto& [place, reading] : readings_) {
    if (place.first > 0) break;
    if (fresh_reading(0, place.second).state == IpuState::error)
      report.warnings.push_back(warn.card_ipu_error({.number = place.second + 1}, place.second,
                                                    reading.ipu.error.value_or("")));
  }
}

api::Ipu IpuWatch::fresh_reading(int unit, int index) const {
  const Reading* reading = find_value(readings_, std::pair{unit, index});
  if (reading != nullptr && now() - reading->at <= ipu_freshness) return reading->ipu;
  return {unit > 0 ? std::optional(unit) : std::nullopt, index};
}

api::ListIpus::Reply IpuWatch::list(const api::Status& status, const Focus& focus) const {
  const auto units = focus.of(status.units);
  const auto numbers = transformed(units, &api::Unit::unit);
  std::map<std::pair<int, int>, const api::Partition*> holders;
  for (const api::Partition& partition : status.partitions) {
    for (size_t i = 0; i < partition.units.size(); ++i) {
      if (!std::ranges::binary_search(numbers, partition.units[i])) continue;
      // Where the IPUs are not known, they are taken to be the first that are left.
      const bool is_known = partition.ipu_masks && i < partition.ipu_masks->size();
      int wanted = partition.ipus ? partition.ipus->at(i) : partition.size;
      for (int index = 0; index < ipus_of_a_unit; ++index) {
        const std::pair place{partition.units[i], index};
        if (is_known ? ((*partition.ipu_masks)[i] >> index & 1) != 0
                     : !holders.contains(place) && wanted-- > 0)
          holders[place] = &partition;
      }
    }
  }

  api::ListIpus::Reply reply{.listed = listed_};
  for (const api::Unit& unit : units) {
    const auto errors = value_or_empty(errors_, unit.gateway ? unit.gateway->mac.value() : Mac());
    for (int index = 0; index < ipus_of_a_unit; ++index) {
      api::Ipu& ipu = reply.ipus.emplace_back(is_up(unit.gateway) ? fresh_reading(unit.unit, index)
                                                                  : api::Ipu{unit.unit, index});
      if (errors.contains(index)) {
        ipu.state = IpuState::error;
        ipu.error = errors.at(index);
      }
      const api::Partition* holder = value_or_empty(holders, {unit.unit, index});
      // The list of partitions is the fresher of the two, and a job's owner may run it as another.
      if (status.partitions_listed)
        ipu.partition = holder != nullptr ? std::optional(holder->name) : std::nullopt;
      if (status.partitions_listed && holder == nullptr) ipu.user.reset();
      if (holder != nullptr && user_of(*holder)) ipu.user = user_of(*holder);
    }
  }
  for (int index = 0; index < std::ssize(status.cards) || readings_.contains({0, index}); ++index)
    reply.ipus.push_back(fresh_reading(0, index));
  return reply;
}

}  // namespace gcipu
