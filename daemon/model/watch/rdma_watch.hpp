#pragma once

#include "daemon/model/piece.hpp"

namespace gcipu {

/// Follows the error counters of the host's RDMA ports, and logs their growth.
class RdmaWatch : public Piece {
 public:
  explicit RdmaWatch(const Piece& piece) : Piece(piece) {}

  void take(const std::map<std::string, RdmaErrors>& errors);
  /// By the kernel's name for each link.
  const std::map<std::string, RdmaErrors>& errors() const { return latest_; }

 private:
  struct Logged {
    RdmaErrors errors;
    Time at = long_ago;
  };

  std::map<std::string, RdmaErrors> latest_;
  std::map<std::string, Logged> logged_;
};

}  // namespace gcipu
