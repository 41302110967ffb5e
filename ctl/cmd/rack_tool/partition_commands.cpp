#include "common/files/peek.hpp"
#include "ctl/base/system/interrupt.hpp"
#include "ctl/base/views/views.hpp"
#include "ctl/cmd/rack_tool/commands.hpp"
#include "ctl/sched/slurm.hpp"
#include "ctl/vipu/partition_file.hpp"
#include "ctl/vipu/partitions.hpp"

namespace gcipu {
namespace {

bool can_ask_controller(const RackOptions& options) {
  return is_switched(options.status()) || access(options.credentials_file.c_str(), R_OK) == 0;
}

template <typename T>
const T& named_partition(const std::vector<T>& all, const std::string& name) {
  if (const T* found = find_by(all, &T::name, name)) return *found;
  throw Error(ErrorKind::not_found, fmt::format("there is no partition \"{}\"", printable(name)),
              "`rack_tool partition list` shows those that there are");
}

std::string room_view(const Room& room, bool names_cluster) {
  const std::string place = names_cluster ? " in " + room.cluster : "";
  if (room.free == 0) return fmt::format("No IPU is free{}.", place);
  return fmt::format("Free{}: {}, on {}. The largest partition that fits has {}.", place,
                     counted(room.free, "IPU"), name_units(room.units), room.largest);
}

/// A partition of the caller's own making goes unasked, since naming it is consent enough.
void require_consent_to(const char* verb, const RackOptions& options, Console& console) {
  require_may_change_partitions(options.socket);
  // The lock is let go before the question, since Slurm's jobs would wait for the answer.
  const auto all = Partitions(Rack::as_caller(options.socket)).list();
  const api::Partition& partition = named_partition(all, options.partition);
  if (partition.made_by == calling_account().name) return;
  const std::string whose =
      fmt::format("{} made {}", partition.made_by.value_or("another tool"), partition.name);
  console.require_consent(
      options.yes || options.allow_disruption,
      fmt::format("Stop any job in {}, which {} made, and {} it?", partition.name,
                  partition.made_by.value_or("another tool"), verb),
      Error(whose + ", and a job may be running in it, so nothing was done",
            "if you mean it, give --yes"));
}

}  // namespace

int list_partitions(const RackOptions& options) {
  const api::Status status = options.status();
  std::vector<api::Partition> listed = status.partitions;
  std::optional<std::vector<Room>> rooms;
  if (can_ask_controller(options)) {
    const PodUse use = Partitions(Rack::as_caller(options.socket)).survey();
    listed.assign(use.partitions.begin(), use.partitions.end());
    rooms = find_room(use);
  }
  if (options.as_json) {
    const Json time = rooms ? Json(timestamp()) : encode(status.partitions_listed);
    std::puts(
        to_text({{"partitions", encode(listed)}, {"room", encode(rooms)}, {"listed", time}}, 2)
            .c_str());
    return 0;
  }
  Console console(stdout);
  console.show(listed.empty() ? "There is no partition." : partitions_view(listed));
  if (!rooms) {
    console.warn(fmt::format(
        "Only root and the group {} can ask the controller, so this is {}.", admin_group,
        status.partitions_listed ? "the list of " + shown(status.partitions_listed)
                                 : "not certain"));
    return 0;
  }
  for (const Room& room : *rooms) console.say(room_view(room, rooms->size() > 1));
  if (rooms->empty())
    console.warn("V-IPU has no cluster. `sudo direct-attach-setup install` makes one.");
  return 0;
}

int create_partition(const RackOptions& options) {
  catch_interrupts();
  const std::string& name = options.partition;
  if (!is_partition_name(name)) {
    throw Error(ErrorKind::invalid_argument,
                fmt::format("\"{}\" cannot name a partition", printable(name)),
                "use up to 63 letters, digits, dashes and underscores");
  }
  if (slurm::is_job_partition(name))
    throw Error(ErrorKind::invalid_argument, "that name is for a job of Slurm's", "choose another");
  Console console(options.as_json ? stderr : stdout);
  Partitions partitions(Rack::as_caller(options.socket));
  api::Partition made;
  with_progress(console, "creating the partition " + name, [&] {
    made = partitions.create(name, options.partition_size, printable(calling_account().name, 32));
  });
  console.show(partitions_view({made}));
  console.say(fmt::format("To use it, run: `eval \"$(rack_tool partition env {})\"`", name));
  if (options.as_json) std::puts(to_text(encode(made), 2).c_str());
  return 0;
}

int remove_partition(const RackOptions& options) {
  catch_interrupts();
  Console console(stdout);
  Partitions partitions(Rack::as_caller(options.socket));
  require_consent_to("remove", options, console);
  partitions.remove(options.partition);
  console.say(fmt::format("The partition {} is removed.", printable(options.partition)));
  if (options.partition == "p" && !partition_files().empty()) {
    console.warn(
        "Poplar's file still names it. `sudo direct-attach-setup install` makes it again, and with "
        "--no-partition leaves the pod free.");
  }
  return 0;
}

int reset_partition(const RackOptions& options) {
  catch_interrupts();
  Console console(stdout);
  Partitions partitions(Rack::as_caller(options.socket));
  require_consent_to("reset", options, console);
  with_progress(console, "resetting its IPUs", [&] { partitions.reset(options.partition); });
  console.say(fmt::format("The partition {} is reset.", printable(options.partition)));
  return 0;
}

int print_partition_variables(const RackOptions& options) {
  const api::Status status = options.status();
  if (can_ask_controller(options)) {
    named_partition(Partitions(Rack::as_caller(options.socket)).list(), options.partition);
  } else {
    named_partition(status.partitions, options.partition);
  }
  fmt::print("{}", partition_variables(status, options.partition));
  return 0;
}

}  // namespace gcipu
