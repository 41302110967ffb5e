#pragma once

#include "daemon/model/machines/logins.hpp"
#include "daemon/model/probes/probe.hpp"

namespace gcipu {

/// Keeps one Probe on each device that answers ARP on the management link.
class Prober : public Piece {
 public:
  Prober(const Piece& piece, Devices& devices, const Credentials& credentials, Holds& holds)
      : Piece(piece), devices_(devices), credentials_(credentials), holds_(holds) {}

  /// Starts and stops probes to match the state. `link` is the kernel's name for the link.
  void follow(const std::vector<Pin>& pins, const std::string& link);
  void follow_parts(const Unit& unit);
  /// Reads everything again at once, and allows each BMC one more login.
  void probe_again();
  /// The probe that is to answer a command for this BMC. Throws Error if there is none.
  Probe& probe_to_change(const std::string& target);
  /// Reads each BMC again, and answers the command once all have been tried.
  void read_bmcs(const input::Command& command);
  void read_again(const Mac& mac) {
    if (Probe* probe = find_value(probes_, mac)) probe->read_again();
  }
  void confirm_health(const Mac& bmc) { probes_.at(bmc).confirm_health(); }
  LoginTags& login_tags() { return tags_; }

  /// Returns false if the result is from a probe that has ended.
  bool receive(const input::ProbeResult& result);
  void note_save(const input::StateSaved& saved);
  void run_deadlines();

 private:
  void stop_if_gone(const Mac& mac);
  void keep_probing(const Mac& mac, Device& device, const Unit* unit);
  ProbeConditions conditions_for(const Mac& mac, const Device& device, const Unit* unit);
  void answer_readers();

  Devices& devices_;
  const Credentials& credentials_;
  Holds& holds_;
  /// The callers of ReadBmcs, and how long each waits.
  std::map<RequestId, Deadline> readers_;
  LoginTags tags_{*this};
  Timetable<Mac> timetable_{agenda_};
  std::map<Mac, Probe> probes_;
  std::set<Mac> awaiting_save_;
  std::string link_;
  std::set<std::optional<Mac>> pinned_;
  uint64_t last_id_ = 0;
};

}  // namespace gcipu
