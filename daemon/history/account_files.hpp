#pragma once

#include <functional>
#include <set>

#include "common/api/methods.hpp"
#include "daemon/model/watch/usage.hpp"

namespace gcipu {

/// The accounts on disk. Each recent day has a file with a record for each hour, and each month one
/// with a record for each earlier day. Files age by their count and not by the clock, so a clock
/// that leaps removes none. Every call may block, and may throw Error.
class AccountFiles {
 public:
  explicit AccountFiles(std::string folder) : folder_(std::move(folder)) {}

  /// This touches no file, and never throws.
  void add(const Usage& usage);
  /// If it throws, what has been added is kept for the next call.
  void save();
  /// A record that is only partly in the period counts by that share.
  Usage read(std::time_t since, std::time_t until) const;

 private:
  /// By the hour or the day in which each ends.
  using Records = std::map<std::time_t, Usage>;

  std::string path_of(const std::string& date) const;
  /// The dates of that length which have a file, oldest first.
  std::set<std::string> dates(size_t length) const;
  void scan(const std::string& date, const std::function<void(const Usage&)>& take) const;
  Records load(const std::string& date, std::time_t step) const;
  void store(const std::string& date, const Records& records) const;
  void fold_old_days(const std::string& today) const;

  std::string folder_;
  Records unsaved_;
};

/// The machines come worst first, and the users by their IPU-hours.
api::GetReport::Reply report_of(const Usage& usage, std::time_t since, std::time_t until);

}  // namespace gcipu
