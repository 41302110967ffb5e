#include "common/files/peek.hpp"
#include "ctl/base/system/interrupt.hpp"
#include "ctl/base/views/views.hpp"
#include "ctl/cmd/rack_tool/rack_run.hpp"
#include "ctl/ops/pod_changes.hpp"
#include "ctl/sched/slurm_hooks.hpp"
#include "ctl/vipu/partition_file.hpp"
#include "ctl/vipu/partitions.hpp"

namespace gcipu {
namespace {

struct PartitionOptions {
  std::string name;
  int size = 0;
  bool as_json = false;
  Consent consent;
};

bool can_ask_controller(const api::Status& status) {
  if (exists(admin_key_path) && access(admin_key_path, R_OK) < 0) return false;
  return is_switched(status) || access(credentials_path().c_str(), R_OK) == 0;
}

std::string room_view(const ClusterRoom& room, bool names_cluster) {
  const std::string place = names_cluster ? " in " + room.cluster : "";
  if (room.free == 0) return fmt::format("No IPU is free{}.", place);
  return fmt::format("Free{}: {}, on {}. The largest partition that fits has {}.", place,
                     counted(static_cast<size_t>(room.free), "IPU"), name_units(room.units),
                     room.largest);
}

PodUse survey_partitions(const api::Status& status) try {
  return Partitions(Rack(Site())).survey();
} catch (const Error& error) {
  for (const api::Warning& warning : status.warnings) {
    if (is_warning(warning, warn.controller_down)) throw Error(warning.message, warning.fix);
  }
  if (error.fix().find(site_profile_path) == std::string::npos) throw;
  // The daemon takes some seconds to find that the controller has stopped.
  throw Error(error.what(), fmt::format("if the controller has stopped, {}; {}",
                                        warn.controller_down.fix, error.fix()));
}

int list_partitions(const PartitionOptions& options) {
  const api::Status status = Site().status();
  std::vector<api::Partition> listed = status.partitions;
  std::optional<std::vector<ClusterRoom>> rooms;
  if (can_ask_controller(status)) {
    const PodUse use = survey_partitions(status);
    listed = use.partitions;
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
  if (const std::string out = outages_view(status.units); !out.empty()) console.show(out);
  if (!rooms) {
    console.warn(fmt::format(
        "Only root and the group {} can ask the controller, so this is {}.", admin_group,
        status.partitions_listed ? "the list of " + shown(status.partitions_listed)
                                 : "not certain"));
    return 0;
  }
  for (const ClusterRoom& room : *rooms) console.say(room_view(room, rooms->size() > 1));
  if (rooms->empty())
    console.warn("V-IPU has no cluster. `sudo direct-attach-setup install` makes one.");
  return 0;
}

int create_partition(const PartitionOptions& options) {
  catch_interrupts();
  const std::string& name = options.name;
  if (!is_partition_name(name)) {
    throw Error(ErrorKind::invalid_argument,
                fmt::format("\"{}\" cannot name a partition", printable(name)),
                "use up to 63 letters, digits, dashes and underscores");
  }
  if (slurm::is_job_partition(name))
    throw Error(ErrorKind::invalid_argument, "that name is for a job of Slurm's", "choose another");
  if (name.starts_with(reserved_prefix))
    throw Error(ErrorKind::invalid_argument, "that name is for a machine that is withheld",
                "choose another");
  Console console(options.as_json ? stderr : stdout);
  Partitions partitions{Rack(Site())};
  api::Partition made;
  with_progress(console, "creating the partition " + name, [&] {
    made = partitions.create(name, options.size, printable(calling_account().name, 32));
  });
  console.show(partitions_view({made}));
  console.say(fmt::format("To use it, run: `eval \"$(rack_tool partition env {})\"`", name));
  if (options.as_json) std::puts(to_text(encode(made), 2).c_str());
  return 0;
}

int remove_named(JobGuard& guard, const std::string& name) {
  if (!remove_partition(guard, name)) return 0;
  guard.console.say(fmt::format("The partition {} is removed.", printable(name)));
  if (name == own_partition && !partition_files().empty()) {
    guard.console.warn(
        "Poplar's file still names it. `sudo direct-attach-setup install` makes it again, and with "
        "--no-partition leaves the pod free.");
  }
  return 0;
}

int reset_named(JobGuard& guard, const std::string& name) {
  if (reset_partition(guard, name))
    guard.console.say(fmt::format("The partition {} is reset.", printable(name)));
  return 0;
}

int print_partition_variables(const PartitionOptions& options) {
  if (slurm::is_job_partition(options.name)) {
    fmt::print("{}", variables_of_job(options.name));
    return 0;
  }
  const api::Status status = Site().status();
  if (can_ask_controller(status)) {
    require_partition(Partitions(Rack(Site())).list(), options.name);
  } else {
    require_partition(status.partitions, options.name);
  }
  fmt::print("{}", partition_variables(status, options.name));
  return 0;
}

}  // namespace

std::vector<Verb> partition_commands() {
  static PartitionOptions given;
  const auto guarded = [](int (*operation)(JobGuard&, const std::string&)) {
    return [operation] {
      catch_interrupts();
      Console console(given.as_json ? stderr : stdout);
      return run_guarded({}, console, given.consent, given.as_json,
                         [&](JobGuard& guard, Json&) { return operation(guard, given.name); });
    };
  };
  const Option name{"NAME", &given.name, "The partition's name"};
  const Option json{"--json", &given.as_json, "Print JSON"};
  const char* asks = "It asks first, unless you made the partition.";
  // clang-format off
  return {
      {.path = "partition", .help = "Share the pod's IPUs", .example = "list",
       .shown_by = "partition list"},
      {"partition list", "Show who has which IPUs, and what is free", "--json", {json},
       [] { return list_partitions(given); }},
      {"partition create", "Set some IPUs aside", "alice --size 8",
       {name, {"--size N", &given.size, "How many IPUs: 1, 2, 4, 8 and so on", {.is_required = true}},
        json},
       [] { return create_partition(given); }},
      {"partition remove", "Free a partition's IPUs", "alice",
       with_consent(given.consent, {name, json}), guarded(remove_named), asks},
      {"partition reset", "Reset its IPUs, as after a crashed job", "alice",
       with_consent(given.consent, {name, json}), guarded(reset_named), asks},
      {"partition env", "Print the variables that point Poplar at it", "alice", {name},
       [] { return print_partition_variables(given); }}};
  // clang-format on
}

}  // namespace gcipu
