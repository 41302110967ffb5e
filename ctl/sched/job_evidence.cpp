#include "ctl/sched/job_evidence.hpp"

#include <grp.h>
#include <sys/stat.h>

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <filesystem>

#include "common/files/files.hpp"
#include "common/files/peek.hpp"
#include "ctl/base/system/timekeeper.hpp"
#include "ctl/sched/slurm_upkeep.hpp"

namespace gcipu {
namespace {

constexpr size_t largest_event_record = size_t{1} << 20;
constexpr size_t most_event_records = 8;

std::string event_folder_of(const std::string& job_id) {
  std::error_code absent;
  return std::filesystem::read_symlink(job_file(job_id, ".events"), absent);
}

/// Its owner may have filled the folder with links, so it is read and removed with their rights.
Words take_event_records(const std::string& folder, uid_t owner) {
  constexpr gid_t no_group = 65534;
  check_syscall(setgroups(0, nullptr), "leave root's groups");
  const FilesAs as_owner({owner, no_group});
  Words records;
  for (const std::string& name : names_in(folder)) {
    if (records.size() == most_event_records) break;
    try {
      records.push_back(
          read_file(fmt::format("{}/{}", folder, name), largest_event_record).value_or(""));
    } catch (const Error&) {
      records.emplace_back();
    }
  }
  std::error_code ignored;
  std::filesystem::remove_all(folder, ignored);
  return records;
}

}  // namespace

std::string keep_event_record(const std::string& job_id, uid_t owner) {
  std::string folder = event_folder_of(job_id);
  if (folder.empty()) {
    // In /run, a user could fill the memory that the daemon's socket and locks need.
    folder = fmt::format("/var/tmp/gc-ipu-job-{}-XXXXXX", job_id);
    if (mkdtemp(folder.data()) == nullptr || chown(folder.c_str(), owner, 0) < 0 ||
        symlink(folder.c_str(), job_file(job_id, ".events").c_str()) < 0 ||
        lchown(job_file(job_id, ".events").c_str(), owner, 0) < 0)
      return {};
  }
  return fmt::format("export IPU_APP_EVENT_RECORD_PATH={}\n", folder);
}

std::map<int, std::string> units_blamed_by(std::string_view record, const api::Status& status) {
  const Json event = parse_json(record).value_or(Json());
  if (!event.is_object()) return {};
  Words hosts;
  boost::split(hosts, to_text(event.value("specific ipu hosts", Json())),
               !boost::is_any_of("0123456789."));
  std::map<int, std::string> blamed;
  for (const api::Unit& unit : status.units) {
    if (std::ranges::any_of(hosts,
                            [&](const auto& host) { return unit.rnic.is_at(Ipv4::parse(host)); }))
      blamed[unit.unit] = printable(to_text(event.value("description", Json(""))), 250);
  }
  return blamed;
}

void report_event_record(Client& daemon, const std::string& job_id) {
  const std::string link = job_file(job_id, ".events");
  const std::string folder = event_folder_of(job_id);
  struct stat info {};
  if (lstat(link.c_str(), &info) < 0 || unlink(link.c_str()) < 0) return;
  std::map<int, std::string> blamed;
  const Words records = take_event_records(folder, info.st_uid);
  if (records.empty()) return;
  const api::Status status = daemon.call(api::GetStatus{});
  for (const std::string& record : records) blamed.merge(units_blamed_by(record, status));
  for (const auto& [unit, words] : blamed)
    daemon.call(api::RecordJobFault{
        unit, fmt::format("job {}'s event record names unit {}: {}", job_id, unit, words)});
}

void note_energy(const std::string& job_id, double kwh) {
  if (!value_or_empty(slurm::read_config(), "AccountingStorageType").ends_with("slurmdbd")) return;
  for (const slurm::Job& job : slurm::list_jobs({"--states=all", "--jobs=" + job_id})) {
    if (job.id != job_id || job.is_pending() || job.state == "RUNNING") continue;
    const std::string comment = slurm::read_comment(job);
    // A note of why it was stopped matters more, and sacctmgr would change capitals and quotes.
    if (!slurm::note_in(comment).empty() || comment != lower_case(comment) ||
        comment.find_first_of("'\"\\") != std::string::npos)
      return;
    // Slurm's own record of the job's end must reach the database first, or it would replace ours.
    real_time().pause(std::chrono::seconds(10));
    slurm::ask(
        {"sacctmgr", "--immediate", "modify", "job", "where", "jobid=" + job.handle, "set",
         "comment=" + slurm::with_note(comment, fmt::format("its IPUs drew {:.3f} kWh", kwh))});
  }
}

}  // namespace gcipu
