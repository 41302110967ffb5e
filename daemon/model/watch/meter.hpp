#pragma once

#include "daemon/model/piece.hpp"

namespace gcipu {

/// Adds up each machine's availability, energy and use, as time passes.
class Meter : public Piece {
 public:
  explicit Meter(const Piece& piece) : Piece(piece) {}

  /// Counts the time since the last call as that call found it, and goes on with what holds now.
  void follow(const Report& report, const std::vector<api::Vitals>& vitals,
              const std::vector<api::Ipu>& ipus);
  /// Sends what has been counted to the accounts.
  void hand_over();

  /// By unit, since the daemon started.
  const std::map<int, double>& joules() const { return joules_; }
  std::optional<double> joules_of(const std::string& partition, Time when) const;

 private:
  /// It is not set if some of the partition's time was not metered.
  using Energy = std::optional<double>;

  void count_until_now();
  void note_outage(const api::Unit& unit, const std::string& key);

  Time counted_at_ = long_ago;
  /// What one second adds.
  Usage rates_;
  std::map<std::string, Energy> partition_watts_;
  Usage counted_;
  std::map<int, double> joules_;
  std::map<std::string, Energy> partition_joules_;
  /// The machines that have been seen in service since they last failed.
  std::set<std::string> in_service_;
};

}  // namespace gcipu
