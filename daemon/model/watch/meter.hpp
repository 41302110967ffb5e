#pragma once

#include "daemon/model/piece.hpp"

namespace gcipu {

/// Adds up each machine's availability, energy and use, as time passes.
class Meter : public Piece {
 public:
  explicit Meter(const Piece& piece) : Piece(piece) {}

  /// Counts the time since these units were last followed as they were found then, and goes on
  /// with what holds now. The readings are theirs, and those of the PCIe IPUs.
  void follow(const Report& report, const Focus& focus, const std::vector<api::Vitals>& vitals,
              const std::vector<api::Ipu>& ipus);
  /// Sends what has been counted to the accounts. Follow every unit first.
  void hand_over();

  /// By unit, since the daemon started.
  const std::map<int, double>& joules() const { return joules_; }
  std::optional<double> joules_of(const std::string& partition, Time when) const;

 private:
  /// What one machine, or the PCIe IPUs, add in each second.
  struct Draw {
    struct Ipu {
      std::string user;
      std::optional<std::string> partition;
    };

    Time since;
    /// The machine's key in the accounts. It is empty if its time does not count yet.
    std::string key;
    MachineUse rate{.unmetered = 1};
    /// Only those that are in use.
    std::vector<Ipu> ipus;

    double watts_of_an_ipu() const { return rate.joules / ipus_per_machine; }
  };

  struct PartitionUse {
    /// It is not set if some of the partition's time was not metered.
    std::optional<double> joules;
    /// The unit of each of its IPUs.
    std::multiset<int> units;
  };

  void begin_draw(const api::Unit& unit, const std::vector<api::Vitals>& vitals);
  void end_draw(int unit, std::set<std::string>& partitions_left);
  void note_outage(const api::Unit& unit, const std::string& key);

  Time counted_at_ = long_ago;
  /// The PCIe IPUs are under unit 0.
  std::map<int, Draw> draws_;
  Usage counted_;
  std::map<int, double> joules_;
  std::map<std::string, PartitionUse> partitions_;
  /// The machines that have been seen in service since they last failed.
  std::set<std::string> in_service_;
};

}  // namespace gcipu
