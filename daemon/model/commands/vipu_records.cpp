// What the tools tell the daemon of V-IPU.

#include "common/api/room.hpp"
#include "daemon/model/commands/commands.hpp"

namespace gcipu {
namespace {

constexpr size_t max_recorded_partitions = max_units * ipus_per_machine;

void check_partition_record(const api::Partition& partition) {
  const auto is_unit = [](int unit) { return unit >= 1 && unit <= max_units; };
  const auto is_plain = [](const std::string& text) { return is_plain_text(text); };
  const auto is_count = [](int ipus) { return ipus >= 0 && ipus <= max_units; };
  const bool has_counts = !partition.ipus || (partition.ipus->size() == partition.units.size() &&
                                              std::ranges::all_of(*partition.ipus, is_count));
  const std::array texts{partition.name, partition.state, partition.cluster,
                         partition.made_by.value_or("")};
  if (partition.name.empty() || partition.size < 0 || !has_counts ||
      !std::ranges::all_of(texts, is_plain) || partition.units.size() > max_units ||
      !std::ranges::all_of(partition.units, is_unit)) {
    throw Error(ErrorKind::invalid_argument, "that is not a list of partitions",
                "give each a name of up to 120 printable characters, a size and its units");
  }
}

/// A name may be used again, so the size must agree too.
auto by_identity(const std::vector<api::Partition>& all) {
  std::map<std::pair<std::string_view, int>, const api::Partition*> found;
  for (const api::Partition& one : all) found.try_emplace({one.name, one.size}, &one);
  return found;
}

/// Has the units of each partition assessed, unless the other list has it just so.
void note_differences(const std::vector<api::Partition>& partitions,
                      const std::vector<api::Partition>& others, Outbox& outbox) {
  const auto known = by_identity(others);
  for (const api::Partition& one : partitions) {
    const api::Partition* other = value_or_empty(known, {one.name, one.size});
    if (other != nullptr && *other == one) continue;
    // The installer's partition may need units that it does not list.
    if (is_installers(one)) outbox.changed();
    outbox.changed_units(one.units);
  }
}

}  // namespace

Event Commands::operator()(const api::SetVipuUnits& command) const {
  // A cluster that has just been made has been tested. A machine that joins later needs a trial.
  const bool is_new = !state.vipu || state.vipu->empty();
  state.vipu = vipu_members(report, command.units);
  const auto units = transformed(*state.vipu, &VipuMember::unit);
  for (const int number : is_new ? units : std::vector<int>()) {
    const api::Unit& unit = shown_unit(number);
    probation.vouch_for(unit);
    std::erase_if(state.repairs, [&](const api::Repair& repair) {
      return repair.unit == number && repair.has_newcomer(unit) &&
             unit.state == api::UnitState::ready;
    });
  }
  return {.name = "vipu-set-up",
          .message = units.empty() ? "V-IPU has no cluster"
                                   : "V-IPU is set up with the units " + as_ranges(units)};
}

Event Commands::operator()(const api::RecordAgents& command) const {
  const auto check_text = [](const std::optional<std::string>& text) {
    constexpr size_t longest = 400;
    if (!is_plain_text(text.value_or(""), longest))
      throw Error(ErrorKind::invalid_argument, "that is not what an agent is checked for",
                  fmt::format("give up to {} printable characters for each text", longest));
  };
  check_text(command.controller_version);
  for (const api::AgentCheck& check : command.checks) {
    numbered_unit(check.unit);
    for (const auto& text :
         {check.fault, check.agent.cluster, check.agent.version, check.agent.software})
      check_text(text);
  }
  if (state.story.controller_version != command.controller_version) outbox.changed();
  state.story.controller_version = command.controller_version;
  for (const api::AgentCheck& check : command.checks) {
    // Most checks find a machine well, and as it was.
    if (check.fault || check.agent != shown_unit(check.unit).agent)
      outbox.changed_units({check.unit});
    if (!probation.take(report, check)) continue;
    vipu.admit(report, check.unit);
    outbox.log({.name = "trial-passed",
                .message = fmt::format("unit {} has passed its trial", check.unit),
                .unit = check.unit});
  }
  return {.message = "the agents are noted"};
}

Event Commands::operator()(const api::RecordPassedOver& command) const {
  probation.note_passed_over(shown_unit(command.unit));
  return {.message = "that is noted"};
}

Event Commands::operator()(const api::RecordJobFault& command) const {
  outbox.log({.name = "job-fault",
              .message = legible(command.text, 400),
              .unit = numbered_unit(command.unit).number});
  return {.message = "that is noted"};
}

/// A scheduler lists them all the time, so only those that have come or gone are logged.
Event Commands::operator()(const api::RecordPartitions& command) const {
  std::vector<api::Partition> listed = command.partitions;
  if (listed.size() > max_recorded_partitions) {
    throw Error(ErrorKind::invalid_argument,
                fmt::format("the limit is {} partitions", max_recorded_partitions),
                "`rack_tool partition list` still shows them all");
  }
  std::ranges::for_each(listed, check_partition_record);
  const auto present = by_identity(command.partitions);
  const auto known = by_identity(state.partitions);
  for (const api::Partition& old : state.partitions) {
    if (!present.contains({old.name, old.size}) && !is_withholding(old))
      outbox.log({.name = "partition-gone", .message = "the partition " + old.name + " has gone"});
  }
  for (api::Partition& partition : listed) {
    partition.broken.reset();
    if (const api::Partition* old = value_or_empty(known, {partition.name, partition.size})) {
      if (!partition.made_by) partition.made_by = old->made_by;
      // One that is pending is being made anew, or reset.
      if (partition.units == old->units && partition.state != "pending")
        partition.broken = old->broken;
      continue;
    }
    if (is_withholding(partition)) continue;
    outbox.log({.name = "partition-made",
                .message = fmt::format("{} has made the partition {}, of {}",
                                       partition.made_by.value_or("another tool"), partition.name,
                                       counted(static_cast<size_t>(partition.size), "IPU"))});
  }
  note_differences(state.partitions, listed, outbox);
  note_differences(listed, state.partitions, outbox);
  if (!state.partitions_listed) outbox.changed();
  if (state.partitions != listed) ++state.partitions_revision;
  state.partitions = std::move(listed);
  state.partitions_listed = timestamp(moment.wall);
  return {.message = "the partitions are noted"};
}

}  // namespace gcipu
