#pragma once

#include "daemon/model/machines/holds.hpp"

namespace gcipu {

/// Finds the BMC that a command names. Throws Error if what is sent there may reach another device.
Mac bmc_to_change(const State& state, const std::string& target);

/// Carries a request to switch a machine's power or its locator.
class PowerSwitch : public Piece {
 public:
  PowerSwitch(const Piece& piece, Timetable<Mac>& timetable, const Mac& bmc, Holds& holds)
      : Piece(piece), timetable_(timetable), bmc_(bmc), holds_(holds) {}

  void request(const input::Command& command, const std::string& target, PowerAction action);
  /// What is to be asked of the BMC, if anything.
  std::optional<PowerAction> action() const {
    return request_ ? std::optional(request_->action) : std::nullopt;
  }
  void confirm(const input::ReadyToSwitch& ready);
  void take_result(const input::PowerSent& sent);
  void fail(const Error& error);
  void note_silence();
  void run_deadlines();

  /// The power is read at every check meanwhile, to see a request take effect.
  bool is_changing() const { return now() < changing_until_; }
  void note_power(std::optional<Power> power) {
    if (power == awaited_) changing_until_ = long_ago;
  }

 private:
  struct Request {
    PowerAction action;
    std::string target;
    std::string user;
    /// After this, nothing more is sent for the request.
    Deadline deadline;
    bool is_sent = false;
  };

  std::string describe() const;

  Timetable<Mac>& timetable_;
  Mac bmc_;
  Holds& holds_;
  std::optional<Request> request_;
  Power awaited_ = Power::off;
  Time changing_until_ = long_ago;
};

}  // namespace gcipu
