#pragma once

#include "daemon/model/piece.hpp"

namespace gcipu {

/// Keeps what the tools have read of each IPU, and raises a warning for one that is in error.
class IpuWatch : public Piece {
 public:
  /// The errors of each machine's IPUs, by its gateway. Only a good reading ends one.
  using Errors = std::map<Mac, std::map<int, std::string>>;

  IpuWatch(const Piece& piece, Errors& errors) : Piece(piece), errors_(errors) {}

  /// Throws Error for a bad request.
  void take(const api::RecordIpus& request, const Report& report);
  void forget_errors(const api::Unit& unit);
  void assess(Report& report);
  /// The IPUs of the units in focus, and then the PCIe IPUs.
  api::ListIpus::Reply list(const api::Status& status, const Focus& focus) const;

 private:
  struct Reading {
    api::Ipu ipu;
    Time at;
  };

  /// PCIe IPUs are under unit 0.
  api::Ipu fresh_reading(int unit, int index) const;

  Errors& errors_;
  std::map<std::pair<int, int>, Reading> readings_;
  std::optional<std::string> listed_;
};

}  // namespace gcipu
