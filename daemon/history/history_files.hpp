#pragma once

#include "common/base/names.hpp"
#include "daemon/history/history_lines.hpp"
#include "daemon/history/repeats.hpp"
#include "daemon/model/inputs.hpp"

namespace gcipu {

struct HistoryQuery {
  /// The machine to follow through every unit that it has been in.
  std::string serial;
  /// A place. It adds what happened there to any machine that is not in `serials_in_pod`.
  std::optional<int> unit;
  std::vector<std::string> serials_in_pod;
  /// A time as timestamp() gives it.
  std::string since;
  int64_t after = 0;
  bool is_for_admin = false;

  bool matches(const api::PastEvent& event) const;
};

/// The history on disk, as lines of JSON. The entries from the BMCs' logs have a file of their own.
/// A file that is full is written anew, thinned out by a quarter. Every call may block.
class HistoryFiles {
 public:
  static constexpr size_t default_file_bytes = size_t{12} << 20;
  static constexpr size_t events_per_reply = 1000;

  explicit HistoryFiles(std::string folder, size_t file_bytes = default_file_bytes)
      : folder_(std::move(folder)), file_bytes_(file_bytes) {}

  /// Call this first. A file that is missing or damaged gives what can be read of it.
  input::HistoryOpened open();
  void add(const std::vector<api::PastEvent>& events, const std::vector<effect::NoteCopied>& notes);
  /// Writes what has been added. If it throws Error, that is kept for the next call.
  void save();
  api::GetHistory::Reply read(const HistoryQuery& query);

 private:
  struct Series {
    const char* name;
    HistoryLines unsaved;
    /// The id of each run's newest line. Its other lines stay until the file is written anew.
    std::map<int64_t, int64_t> newest_of_run;
  };

  /// The older of the two is one that an earlier release may have left.
  std::array<std::string, 2> paths_of(const Series& series) const;
  void save(Series& series) const;
  /// Calls `take` with each line that stands and its id, oldest first, until it returns false.
  void scan(const Series& series,
            const std::function<bool(int64_t, const std::string&)>& take) const;

  std::string folder_;
  size_t file_bytes_;
  Series own_{history_file};
  Series from_bmcs_{bmc_log_file};
  /// Ids give the order, since the host's clock can step back.
  int64_t last_id_ = 0;
  Repeats repeats_;
  std::map<Mac, Fingerprints> copied_;
  bool has_unsaved_notes_ = false;
};

}  // namespace gcipu
