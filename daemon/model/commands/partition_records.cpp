#include "daemon/model/commands/commands.hpp"

namespace gcipu {
namespace {

constexpr size_t max_recorded_partitions = 256;

void check_partition_record(const api::Partition& partition) {
  const auto is_unit = [](int unit) { return unit >= 1 && unit <= max_units; };
  const auto is_plain = [](const std::string& text) { return is_plain_text(text); };
  const std::array texts{partition.name, partition.state, partition.cluster,
                         partition.made_by.value_or("")};
  if (partition.name.empty() || partition.size < 0 || !std::ranges::all_of(texts, is_plain) ||
      partition.units.size() > max_units || !std::ranges::all_of(partition.units, is_unit)) {
    throw Error(ErrorKind::invalid_argument, "that is not a list of partitions",
                "give each a name of up to 120 printable characters, a size and its units");
  }
}

/// A name may be used again, so the size must agree too.
const api::Partition* find_same(const std::vector<api::Partition>& all, const api::Partition& one) {
  return find_where(all,
                    [&](auto& other) { return other.name == one.name && other.size == one.size; });
}

}  // namespace

/// A scheduler lists them all the time, so only those that have come or gone are logged.
Event Commands::operator()(const api::RecordPartitions& command) const {
  std::vector<api::Partition> listed = command.partitions;
  if (listed.size() > max_recorded_partitions) {
    throw Error(ErrorKind::invalid_argument,
                fmt::format("the limit is {} partitions", max_recorded_partitions),
                "`rack_tool partition list` still shows them all");
  }
  std::ranges::for_each(listed, check_partition_record);
  for (const api::Partition& old : state.partitions) {
    if (find_same(listed, old) == nullptr)
      outbox.log({.name = "partition-gone", .message = "the partition " + old.name + " has gone"});
  }
  for (api::Partition& partition : listed) {
    if (const api::Partition* old = find_same(state.partitions, partition)) {
      if (!partition.made_by) partition.made_by = old->made_by;
      continue;
    }
    outbox.log({.name = "partition-made",
                .message = fmt::format("{} has made the partition {}, of {}",
                                       partition.made_by.value_or("another tool"), partition.name,
                                       counted(static_cast<size_t>(partition.size), "IPU"))});
  }
  state.partitions = std::move(listed);
  state.partitions_listed = timestamp(moment.wall);
  return {.message = "the partitions are noted"};
}

}  // namespace gcipu
