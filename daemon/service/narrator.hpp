#pragma once

#include <map>

#include "daemon/runtime/log.hpp"
#include "daemon/service/report.hpp"

namespace gcipu {

/// Logs the differences between one report and the next, so that a steady pod logs nothing.
class Narrator {
 public:
  Narrator(Loop& loop, Log& log);

  void tell(const Report& report);

 private:
  struct Standing {
    Warning warning;
    Time since;
    bool logged = false;
  };

  void tell_links(const Report& report);
  void tell_unit(const UnitStatus& before, const UnitStatus& unit);
  void tell_part(const UnitStatus& unit, const char* noun, const std::optional<PartStatus>& before,
                 const std::optional<PartStatus>& part);
  bool may_be_hidden(const Warning& warning) const;
  void track_warnings(const Warnings& warnings);
  void log_lasting_warnings();
  Event about(const Warning& warning) const;
  void complete(Event& event) const;

  Log& log_;
  Report last_;
  std::map<std::pair<std::string, std::string>, Standing> standing_;
  Timer lasting_;
};

}  // namespace gcipu
