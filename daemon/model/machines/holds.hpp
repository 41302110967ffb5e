#pragma once

#include "daemon/model/piece.hpp"

namespace gcipu {

/// Keeps sound machines out of service while an admin works on them. Every hold lapses, so a tool
/// that dies leaves nothing behind.
class Holds : public Piece {
 public:
  Holds(const Piece& piece, std::map<std::string, api::Hold>& holds)
      : Piece(piece), holds_(holds) {}

  /// Gives each stored hold the time to be renewed.
  void start();
  /// Returns the answer. Throws Error for a bad request.
  std::string hold(const api::HoldUnits& request, const std::string& user);

  void begin_power_off(RequestId request, const Mac& bmc, const std::string& user);
  /// The request has failed before it could reach the BMC.
  void cancel_power_off(RequestId request);
  void note_power_on(const Mac& bmc);
  /// Ends each power-off whose machine has been seen off.
  void follow_machines();
  void run_deadlines();

  /// Its `since` is left empty.
  std::optional<api::OutOfService> on(const api::Unit& unit) const;
  std::vector<api::Hold> list() const;

 private:
  struct PowerOff {
    Mac bmc;
    std::string user;
    Deadline end;
  };

  std::map<std::string, api::Hold>& holds_;
  std::map<std::string, Deadline> ends_;
  std::map<RequestId, PowerOff> power_offs_;
};

}  // namespace gcipu
