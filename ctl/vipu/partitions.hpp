#pragma once

#include "ctl/vipu/controller.hpp"
#include "ctl/vipu/partition_plan.hpp"

namespace gcipu {

/// Graphcore's own clients find the controller by this file.
inline constexpr const char* client_settings_path = "/etc/vipu/vipu-cli.hcl";

/// Lists and changes the controller's partitions, and keeps the daemon's record of them up to date.
/// No list that it returns has our withholdings.
class Partitions {
 public:
  explicit Partitions(const Rack& rack) : rack_(rack), controller_(reach_controller(rack)) {}

  /// Waits for the other tools on this host. The lock is held for as long as this object lasts.
  void lock();
  bool try_lock();
  /// As the daemon last gave it.
  const api::Status& status() const { return rack_.status(); }

  /// Asks for the partitions alone. `makers` says who made those that the daemon cannot know of.
  std::vector<api::Partition> list(const Blanks& makers = {},
                                   std::chrono::seconds limit = std::chrono::seconds(60));
  PodUse survey();
  void remove(const std::string& name);
  void reset(const std::string& name);

  // In placement.cpp.

  /// Chooses the machines, and returns once the partition is active. If that fails, none is left.
  /// It gets `spared` units only if the controller chooses them.
  api::Partition create(const std::string& name, int size, const std::string& maker,
                        const std::vector<int>& spared = {});
  /// The same for the installer's partition, while the installer holds every machine. It takes the
  /// largest size up to `size` that it can get.
  api::Partition create_own(int size);

  // In withholding.cpp. These do nothing on an observer.

  /// Keeps the controller's other clients off each machine that is out of service, by partitions
  /// of ours on its free IPUs, and gives back those that have returned.
  void withhold_unfit();
  void give_back();

  // In trials.cpp.

  /// Tells the daemon of the controller's version, and of each agent that it lacks news of.
  void check_agents();
  /// Tries a machine, and tells the daemon how that went. Without `is_trial`, it never got as far
  /// as a partition.
  api::AgentCheck try_machine(int unit);

  // In access_keys.cpp. These do nothing unless the controller is secure.

  /// Makes a user who can reach that partition's allocation alone, and returns its client settings.
  std::optional<std::string> grant(const std::string& user, const api::Partition& partition);
  /// `is_stale` is asked about each word in the controller's list of users.
  void revoke(const std::function<bool(const std::string&)>& is_stale);

 private:
  /// How asking for one partition has ended. It may have been made, and yet have failed.
  struct Outcome {
    std::optional<api::Partition> made;
    std::string trouble;

    bool is_active() const { return made && trouble.empty(); }
  };

  /// `known` are partitions that need not be asked for their units.
  void read(const std::vector<api::Partition>& known, const Blanks& makers = {},
            std::chrono::seconds limit = std::chrono::seconds(60));
  void find_units(api::Partition& partition, int gcds, std::chrono::seconds limit);
  void record();
  /// Takes the lock, and reads all that a change needs, unless that has been done.
  void prepare();
  void read_clusters();
  std::vector<api::Partition> without_withholdings() const;
  PodUse use() const;
  /// A spot without units leaves the choice to the controller.
  Outcome make(const api::Partition& wanted, const Spot& spot, std::chrono::seconds limit);
  std::optional<std::string> allocate(const std::vector<int>& units);
  void discard(const Words& names);
  Words idle_allocations() const;
  void drop_idle_allocations();

  Outcome make_for_job(const api::Partition& wanted, const Spot& spot);
  Outcome place(const api::Partition& wanted, const std::vector<int>& spared);
  Outcome leave_to_controller(const api::Partition& wanted, const std::string& cluster);

  /// Returns why some of its IPUs are still to be had, or are in a partition that has failed.
  /// `is_working` says that it has just carried an active partition.
  std::string withhold(int unit, bool is_working = false);
  int ipus_left_on(int unit, const Words& ignored) const;
  std::string next_withholding_name(int unit) const;

  api::AgentCheck check_agent(const api::Unit& unit);
  void check_agents_of(const std::vector<int>& units);
  void tell_daemon(const std::vector<api::AgentCheck>& checks);

  Rack rack_;
  Gateway controller_;
  Fd lock_;
  /// As they were last read, with our withholdings.
  std::optional<std::vector<api::Partition>> all_;
  /// Its partitions are not used.
  std::optional<VipuRecords> records_;
  std::optional<Words> allocations_;
  std::optional<std::optional<std::string>> version_;
  bool is_for_installer_ = false;
};

/// The unit that a withholding was made for, or 0.
int unit_named_by(const std::string& withholding);

/// Partitions on one machine share its allocation, since allocations may be unable to overlap.
std::string allocation_name(const std::vector<int>& units);

/// Whether no machine is to be withheld or tried now. An admin's work on the whole pod needs the
/// controller to itself, and a link that is dark on this host says nothing of the machines.
bool is_pod_paused(const api::Status& status);

/// The size of the installer's partition.
int own_partition_size(const api::Status& status);
/// The units as the installer sees them, in service if they are sound.
std::vector<api::Unit> by_soundness(std::vector<api::Unit> units);

/// Whether V-IPU has been set up or asked.
inline bool has_vipu(const api::Status& status) {
  return status.partitions_listed || status.vipu_units;
}

/// Throws Error unless one of the partitions has that name.
void require_partition(const auto& partitions, const std::string& name) {
  if (contains(names_of(partitions), name)) return;
  throw Error(ErrorKind::not_found, fmt::format("there is no partition \"{}\"", printable(name)),
              "`rack_tool partition list` shows those that there are");
}

/// The address at which a job on this host reaches the controller. Throws Error if it is unknown.
std::string controller_host(const api::Status& status);
/// The lines that make a shell, or Slurm's task prolog, point Poplar at a partition.
std::string partition_variables(const api::Status& status, const std::string& name);

}  // namespace gcipu
