#include "daemon/history/history_files.hpp"

#include <charconv>
#include <filesystem>
#include <fstream>

#include "common/files.hpp"
#include "common/json_codec.hpp"
#include "common/peek.hpp"
#include "common/serial.hpp"

namespace gcipu {
namespace {

constexpr std::string_view line_start = R"({"id":)";

struct CopiedEntries {
  Mac bmc;
  std::vector<uint64_t> entries;
};
BOOST_DESCRIBE_STRUCT(CopiedEntries, (), (bmc, entries))

/// The id comes first, so that a line can be passed over without being parsed. Damage gives 0.
int64_t id_of(std::string_view line) {
  constexpr int64_t highest = int64_t{1} << 53;
  int64_t id = 0;
  if (line.starts_with(line_start) && line.ends_with('}'))
    std::from_chars(line.data() + line_start.size(), line.data() + line.size(), id);
  return id < highest ? id : 0;
}

}  // namespace

bool HistoryQuery::matches(const api::PastEvent& event) const {
  if (event.time < since) return false;
  if (serial.empty() && !unit) return true;
  if (event.serial && !serial.empty() && same_machine(*event.serial, serial)) return true;
  return unit && event.unit == unit && !serials_in_pod.contains(event.serial.value_or(""));
}

void HistoryFiles::scan(const Series& series,
                        const std::function<bool(int64_t, const std::string&)>& take) const {
  const auto goes_on = [&](const std::string& line) {
    const int64_t id = id_of(line);
    return id <= 0 || take(id, line);
  };
  for (const char* suffix : {older_history_suffix, ""}) {
    std::ifstream file(fmt::format("{}/{}{}", folder_, series.name, suffix));
    for (std::string line; std::getline(file, line);) {
      if (!goes_on(line)) return;
    }
  }
  std::ranges::find_if_not(series.unsaved, goes_on);
}

input::HistoryOpened HistoryFiles::open() {
  for (const Series* series : {&own_, &from_bmcs_}) {
    scan(*series, [this](int64_t id, const std::string&) {
      last_id_ = std::max(last_id_, id);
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
  for (const api::PastEvent& event : events) {
    Json line{{"id", ++last_id_}};
    line.update(encode(event));
    std::deque<std::string>& unsaved = (event.code == bmc_log_event ? from_bmcs_ : own_).unsaved;
    unsaved.push_back(to_text(line));
    if (unsaved.size() > max_unsaved) unsaved.pop_front();
  }
  for (const effect::NoteCopied& note : notes) {
    copied_[note.bmc] = note.entries;
    if (note.entries.empty()) copied_.erase(note.bmc);
    has_unsaved_notes_ = true;
  }
}

void HistoryFiles::save(Series& series) const {
  const std::string path = fmt::format("{}/{}", folder_, series.name);
  while (!series.unsaved.empty()) {
    std::error_code missing;
    const auto on_disk = std::filesystem::file_size(path, missing);
    const size_t used = missing ? 0 : on_disk;
    std::string lines;
    auto next = series.unsaved.begin();
    for (; next != series.unsaved.end(); ++next) {
      const size_t size = used + lines.size();
      if (size > 0 && size + next->size() >= file_bytes_) break;
      lines += *next + "\n";
    }
    if (lines.empty()) {
      check_syscall(rename(path.c_str(), (path + older_history_suffix).c_str()), "rename " + path);
    } else {
      append_lines_durably(path, lines, 0600);
      series.unsaved.erase(series.unsaved.begin(), next);
    }
  }
}

void HistoryFiles::save() {
  save(own_);
  save(from_bmcs_);
  if (!has_unsaved_notes_) return;
  const auto notes = transformed(copied_, [](const auto& entry) {
    return CopiedEntries{entry.first, {entry.second.begin(), entry.second.end()}};
  });
  write_file_durably(fmt::format("{}/{}", folder_, copied_entries_file), to_text(encode(notes)),
                     0600);
  has_unsaved_notes_ = false;
}

api::GetHistory::Reply HistoryFiles::read(const HistoryQuery& query) const {
  // A write that failed halfway was made again, so an id can come twice.
  std::map<int64_t, api::PastEvent> found;
  for (const Series* series : {&own_, &from_bmcs_}) {
    const size_t enough = found.size() + events_per_reply + 1;
    scan(*series, [&](int64_t id, const std::string& line) {
      const auto json = id > query.after ? parse_json(line) : std::nullopt;
      if (!json) return true;
      if (auto event = decode<api::PastEvent>(*json); query.matches(event))
        found[id] = std::move(event);
      return found.size() < enough;
    });
  }
  api::GetHistory::Reply reply;
  for (auto& [id, event] : found) {
    if (reply.events.size() == events_per_reply) return reply;
    reply.events.push_back(std::move(event));
    reply.next = id;
  }
  reply.next.reset();
  return reply;
}

}  // namespace gcipu
