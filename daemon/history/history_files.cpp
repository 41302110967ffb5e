#include "daemon/history/history_files.hpp"

#include <sys/stat.h>

#include <filesystem>
#include <fstream>

#include "common/files/files.hpp"
#include "common/files/peek.hpp"
#include "common/text/json_codec.hpp"
#include "common/text/serial.hpp"

namespace gcipu {
namespace {

struct CopiedEntries {
  Mac bmc;
  std::vector<uint64_t> entries;
};
BOOST_DESCRIBE_STRUCT(CopiedEntries, (), (bmc, entries))

size_t bytes_in(const HistoryLines& lines) {
  size_t bytes = 0;
  for (const auto& [id, line] : lines) bytes += line.size() + 1;
  return bytes;
}

std::string text_of_lines(const HistoryLines& lines) {
  std::string text;
  text.reserve(bytes_in(lines));
  for (const auto& [id, line] : lines) text.append(line).push_back('\n');
  return text;
}

}  // namespace

bool HistoryQuery::matches(const api::PastEvent& event) const {
  if (event.time < since) return false;
  if (serial.empty() && !unit) return true;
  if (event.serial && !serial.empty() && same_machine(*event.serial, serial)) return true;
  return unit && event.unit == unit && !contains(serials_in_pod, event.serial.value_or(""));
}

std::array<std::string, 2> HistoryFiles::paths_of(const Series& series) const {
  const std::string path = fmt::format("{}/{}", folder_, series.name);
  return {path + older_history_suffix, path};
}

void HistoryFiles::scan(const Series& series,
                        const std::function<bool(int64_t, const std::string&)>& take) const {
  const auto goes_on = [&](const std::string& line) {
    const int64_t id = id_of_line(line);
    return id == 0 || id < value_or_empty(series.newest_of_run, run_of_line(line)) ||
           take(id, line);
  };
  for (const std::string& path : paths_of(series)) {
    std::ifstream file(path);
    for (std::string line; std::getline(file, line);) {
      if (!goes_on(line)) return;
    }
  }
  for (const auto& [id, line] : series.unsaved) {
    if (!goes_on(line)) return;
  }
}

input::HistoryOpened HistoryFiles::open() {
  for (Series* series : {&own_, &from_bmcs_}) {
    // They hold admins' commands, and a copy that was put back by hand may be open to all.
    for (const std::string& path : paths_of(*series)) chmod(path.c_str(), 0600);
    scan(*series, [&](int64_t id, const std::string& line) {
      last_id_ = std::max(last_id_, id);
      if (const int64_t run = run_of_line(line)) series->newest_of_run[run] = id;
      return true;
    });
  }
  const auto notes = parse_json(peek(fmt::format("{}/{}", folder_, copied_entries_file)));
  for (const CopiedEntries& note : decode<std::vector<CopiedEntries>>(notes.value_or(Json())))
    copied_[note.bmc] = {note.entries.begin(), note.entries.end()};
  return {copied_};
}

void HistoryFiles::add(const std::vector<api::PastEvent>& events,
                       const std::vector<effect::NoteCopied>& notes) {
  for (api::PastEvent event : events) {
    Series& series = event.code == bmc_log_event ? from_bmcs_ : own_;
    const int64_t id = ++last_id_;
    const int64_t run = repeats_.count(id, event);
    if (run != 0) series.unsaved.erase(std::exchange(series.newest_of_run[run], id));
    series.unsaved[id] = history_line(id, run, event);
  }
  for (const effect::NoteCopied& note : notes) {
    copied_[note.bmc] = note.entries;
    if (note.entries.empty()) copied_.erase(note.bmc);
    has_unsaved_notes_ = true;
  }
}

void HistoryFiles::save(Series& series) const {
  if (series.unsaved.empty()) return;
  const auto [older, path] = paths_of(series);
  size_t bytes = bytes_in(series.unsaved);
  for (const std::string& name : {older, path}) {
    std::error_code missing;
    const auto on_disk = std::filesystem::file_size(name, missing);
    bytes += missing ? 0 : on_disk;
  }
  if (bytes <= file_bytes_) {
    append_lines_durably(path, text_of_lines(series.unsaved), 0600);
  } else {
    HistoryLines lines;
    scan(series, [&](int64_t id, const std::string& line) {
      lines[id] = line;
      return true;
    });
    thin_out(lines, file_bytes_ / 4 * 3);
    write_file_durably(path, text_of_lines(lines), 0600);
    remove_file_durably(older);
    std::erase_if(series.newest_of_run, [&](auto& run) { return !lines.contains(run.second); });
  }
  series.unsaved.clear();
}

void HistoryFiles::save() {
  try {
    save(own_);
    save(from_bmcs_);
  } catch (const Error&) {
    // While the disk is full, the lines wait in memory, and share that as they would the file.
    for (Series* series : {&own_, &from_bmcs_}) {
      if (bytes_in(series->unsaved) > file_bytes_ / 3) thin_out(series->unsaved, file_bytes_ / 4);
    }
    throw;
  }
  if (!has_unsaved_notes_) return;
  const auto notes = transformed(copied_, [](const auto& entry) {
    return CopiedEntries{entry.first, {entry.second.begin(), entry.second.end()}};
  });
  write_file_durably(fmt::format("{}/{}", folder_, copied_entries_file), to_text(encode(notes)),
                     0600);
  has_unsaved_notes_ = false;
}

api::GetHistory::Reply HistoryFiles::read(const HistoryQuery& query) {
  // The notifiers' service asks this every few seconds.
  if (query.after >= last_id_) return {.latest = last_id_};
  // A write that failed halfway was made again, so an id can come twice.
  std::map<int64_t, api::PastEvent> found;
  for (const Series* series : {&own_, &from_bmcs_}) {
    const size_t enough = found.size() + events_per_reply + 1;
    scan(*series, [&](int64_t id, const std::string& line) {
      if (id <= query.after || !query.matches(glance_at(line))) return true;
      if (const auto json = parse_json(line)) found[id] = decode<api::PastEvent>(*json);
      return found.size() < enough;
    });
  }
  api::GetHistory::Reply reply{.latest = last_id_};
  int64_t last = 0;
  for (auto& [id, event] : found) {
    if (reply.events.size() == events_per_reply) {
      // If a line of this page were written anew, a later page would count its repeats again.
      repeats_.end_runs(query.after, last);
      reply.next = last;
      break;
    }
    if (!query.is_for_admin)
      event.message = public_message(event.code, event.message, event.user.value_or(""));
    reply.events.push_back(std::move(event));
    last = id;
  }
  return reply;
}

}  // namespace gcipu
