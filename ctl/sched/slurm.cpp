#include "ctl/sched/slurm.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <filesystem>

#include "common/base/containers.hpp"
#include "common/files/peek.hpp"
#include "common/text/text.hpp"

namespace gcipu::slurm {
namespace {

constexpr std::string_view note_start = "[gc-ipu-network: ";

/// Slurm's versions write "ipu:8", "gres:ipu:8", "gres/ipu:8" or "gres/ipu=8", and a type may come
/// before the count.
int64_t ipus_in(std::string request) {
  constexpr int64_t most = 1 << 16;
  boost::replace_all(request, "/", ":");
  boost::replace_all(request, "=", ":");
  int64_t ipus = 0;
  for (const std::string& item : split(request, ',')) {
    const Words parts = split(item.starts_with("gres:") ? item.substr(5) : item, ':');
    if (parts.front() == "ipu")
      ipus += std::clamp<int64_t>(parse_integer(parts.back()).value_or(1), 0, most);
  }
  return std::min(ipus, most);
}

bool is_job_id(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

/// It drops what is in brackets, such as the sockets in "gpu:2(S:0,1)", and so "(null)" too.
Words items_in(std::string list) {
  for (size_t open = 0; (open = list.find('(')) != std::string::npos;)
    list.erase(open, std::min(list.find(')', open), list.size()) - open + 1);
  return filtered(split(list, ','), [](const std::string& item) { return !item.empty(); });
}

/// What follows `key` in the first word that starts with it.
std::string value_after(const Words& words, const std::string& key) {
  const auto* word = find_where(words, [&](auto& one) { return one.starts_with(key); });
  return word != nullptr ? word->substr(key.size()) : "";
}

std::filesystem::path link_target(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::read_symlink(path, ignored);
}

/// A hook has no PATH, and a timer or sudo has none of the site's variables.
void follow_slurmd(const std::string& process) {
  const auto program = link_target(process + "/exe");
  // Anyone can name a process slurmd, and a container's is not this host's.
  if (!program.filename().string().starts_with("slurmd") ||
      peek(process + "/status").find("\nUid:\t0\t0\t") == std::string::npos ||
      link_target(process + "/ns/pid") != link_target("/proc/self/ns/pid"))
    return;
  const std::string commands = program.parent_path().parent_path() / "bin";
  if (exists(commands + "/squeue"))
    setenv("PATH", fmt::format("{}:{}", environment("PATH", "/usr/bin"), commands).c_str(), 1);
  std::string settings = value_after(split(peek(process + "/environ"), '\0'), "SLURM_CONF=");
  const Words arguments = split(peek(process + "/cmdline"), '\0');
  for (size_t i = 1; i < arguments.size(); ++i) {
    if (arguments[i - 1] == "-f") settings = arguments[i];
    if (arguments[i - 1] == "-N") setenv("SLURMD_NODENAME", arguments[i].c_str(), 0);
  }
  if (settings.starts_with('/')) setenv("SLURM_CONF", settings.c_str(), 0);
}

bool succeeds(const Words& words) try {
  ask(words);
  return true;
} catch (const Failure&) {
  return false;
}

}  // namespace

std::string Node::pod() const {
  const std::string rest = value_after(features, std::string(feature_prefix));
  return rest.empty() ? "" : std::string(feature_prefix) + rest;
}

bool Node::has_ipus() const {
  return !value_after(resources, "ipu:").empty() || !value_after(resources, "ipu_card:").empty();
}

bool Node::is_ours() const {
  return has_ipus() && (!pod().empty() || contains(features, cards_feature) || exists(run_folder));
}

bool Node::has_reason(std::string_view mark) const {
  // Release 0.2.0 put the mark first, where it filled the column of `sinfo -R`.
  return reason.find(fmt::format("[{}]", mark)) != std::string::npos ||
         reason.starts_with(fmt::format("{}: ", mark));
}

std::vector<Job> parse_jobs(std::string_view text) {
  constexpr int64_t most_nodes = 1 << 14;
  std::vector<Job> jobs;
  for (const std::string& line : lines_of(text)) {
    const Words fields = split(line, '|');
    if (fields.size() < 9 || !is_job_id(fields[0])) continue;
    const int64_t nodes = std::clamp<int64_t>(parse_integer(fields[3]).value_or(1), 1, most_nodes);
    jobs.push_back({fields[0], fields[1], fields[2], static_cast<int>(ipus_in(fields[6]) * nodes),
                    first_host(fields[4]), printable(fields[5], 32), parse_licences(fields[7]),
                    fields.back()});
  }
  return jobs;
}

std::vector<Node> parse_nodes(std::string_view text) {
  std::map<std::string, Node> nodes;
  for (const std::string& line : lines_of(text)) {
    const Words fields = split(line, '|');
    if (fields.size() < 5) continue;
    const std::string reason = join({fields.begin() + 4, fields.end()}, "|");
    // A node is listed once for each of Slurm's queues that it is in.
    nodes[fields[0]] = {fields[0], fields[1], items_in(fields[2]), items_in(fields[3]),
                        reason == "none" ? "" : reason};
  }
  return transformed(nodes, [](const auto& entry) { return entry.second; });
}

Licences parse_licences(std::string_view text) {
  constexpr int64_t most = 1 << 30;
  Licences licences;
  for (const std::string& item : items_in(std::string(text))) {
    const Words parts = split(item, ':');
    const int64_t count = parts.size() > 1 ? parse_integer(parts[1]).value_or(1) : 1;
    licences[parts[0]] = static_cast<int>(std::clamp<int64_t>(count, 0, most));
  }
  return licences;
}

std::string to_list(const Licences& licences) {
  Words items =
      transformed(licences, [](auto& one) { return fmt::format("{}:{}", one.first, one.second); });
  std::ranges::sort(items, natural_less);
  return join(items, ",");
}

std::string first_host(const std::string& hosts) {
  std::string host;
  for (size_t at = 0; at < hosts.size() && hosts[at] != ','; ++at) {
    if (hosts[at] != '[') {
      host += hosts[at];
      continue;
    }
    host += hosts.substr(at + 1, hosts.find_first_of("-,]", at) - at - 1);
    at = std::min(hosts.find(']', at), hosts.size());
  }
  return host;
}

bool is_job_partition(const std::string& name) {
  return name.starts_with("slurm_") && is_job_id(name.substr(name.find('_') + 1));
}

bool find_slurmd() {
  static const bool is_running = [] {
    bool found = false;
    std::error_code error;
    for (std::filesystem::directory_iterator it("/proc", error), end; !error && it != end;
         it.increment(error)) {
      if (!is_job_id(it->path().filename().string()) || peek(it->path() / "comm") != "slurmd")
        continue;
      follow_slurmd(it->path());
      found = true;
    }
    return found;
  }();
  return is_running;
}

std::string ask(Words words) try {
  find_slurmd();
  // The caller's own variables could narrow what these commands list.
  for (const char* tool : {"SQUEUE_", "SINFO_", "SCANCEL_"}) {
    for (const char* filter :
         {"ACCOUNT", "LICENSES", "NAMES", "PARTITION", "QOS", "STATES", "USERS"})
      unsetenv(fmt::format("{}{}", tool, filter).c_str());
  }
  return must_run({.words = std::move(words),
                   .limit = std::chrono::seconds(30),
                   .environment = {"SLURM_TIME_FORMAT=%s"}});
} catch (const Error& error) {
  throw Failure(error.what(), error.fix());
}

std::vector<Job> list_jobs(const Words& filter) {
  Words words{"squeue", "--noheader", "--all", "--sort=-p,i",
              "--format=%A|%i|%T|%D|%N|%u|%b|%W|%r"};
  append(words, filter);
  return parse_jobs(ask(words));
}

std::optional<Job> find_running_job(const std::string& id) {
  const auto listed = list_jobs({"--jobs=" + id});
  const Job* job = find_by(listed, &Job::id, id);
  if (job == nullptr || job->is_pending() || job->is_ending()) return std::nullopt;
  return *job;
}

std::string this_node() {
  find_slurmd();
  if (std::string given = environment("SLURMD_NODENAME"); !given.empty()) return given;
  const Words aliases = words_in(ask({"scontrol", "show", "aliases", short_host_name()}));
  return aliases.empty() ? short_host_name() : aliases.front();
}

std::vector<Node> list_nodes() {
  return parse_nodes(ask({"sinfo", "--noheader", "--all", "--Node", "--format=%N|%T|%f|%G|%E"}));
}

std::vector<Node> nodes_of_pod(const std::vector<Node>& all) {
  const Node* own = find_by(all, &Node::name, this_node());
  if (own == nullptr) return {};
  std::vector<Node> nodes{*own};
  for (const Node& other : all) {
    if (&other != own && !own->pod().empty() && other.pod() == own->pod()) nodes.push_back(other);
  }
  return nodes;
}

std::map<std::string, std::string> read_config() {
  std::map<std::string, std::string> config;
  for (const std::string& line : lines_of(ask({"scontrol", "show", "config"}))) {
    const size_t equals = line.find('=');
    if (equals == std::string::npos || line.ends_with("(null)")) continue;
    config.emplace(trim(line.substr(0, equals)), trim(line.substr(equals + 1)));
  }
  return config;
}

void drain(const Node& node, std::string_view mark, const std::string& why) {
  // scontrol drops a quote at either end of a reason.
  const std::string reason =
      fmt::format("{} [{}]", boost::replace_all_copy(printable(why, 300), "\"", "'"), mark);
  if (node.reason != reason)
    ask({"scontrol", "update", "NodeName=" + node.name, "State=DRAIN", "Reason=" + reason});
}

// RESUME would also cancel a reboot that has been asked for since we looked.
void resume(const Node& node) {
  ask({"scontrol", "update", "NodeName=" + node.name, "State=UNDRAIN"});
}

Licences count_licences() {
  Licences licences;
  for (const std::string& line : lines_of(ask({"scontrol", "--oneliner", "show", "licenses"}))) {
    const Words words = words_in(line);
    if (const std::string name = value_after(words, "LicenseName="); !name.empty())
      licences.merge(parse_licences(fmt::format("{}:{}", name, value_after(words, "Total="))));
  }
  return licences;
}

std::optional<std::string> read_reservation(const std::string& name, const std::string& key) {
  for (const std::string& line : lines_of(ask({"scontrol", "--oneliner", "show", "reservation"}))) {
    if (line.starts_with(fmt::format("ReservationName={} ", name)))
      return value_after(words_in(line), key + "=");
  }
  return std::nullopt;
}

Words list_reservations() {
  const Words lines = lines_of(ask({"scontrol", "--oneliner", "show", "reservation"}));
  return transformed(lines,
                     [](auto& line) { return value_after(words_in(line), "ReservationName="); });
}

void reserve(const std::string& name, const Words& terms) {
  Words words{"scontrol", "create", "reservation", "ReservationName=" + name, "Users=root"};
  append(words, terms);
  ask(words);
}

std::string note_in(const std::string& comment) {
  const size_t start = comment.rfind(note_start);
  if (start == std::string::npos || !comment.ends_with(']')) return {};
  const size_t first = start + note_start.size();
  return printable(comment.substr(first, comment.size() - first - 1), 400);
}

std::string with_note(const std::string& comment, const std::string& note) {
  std::string owners(
      trim(note_in(comment).empty() ? comment : comment.substr(0, comment.rfind(note_start))));
  if (note.empty()) return owners;
  return fmt::format("{}{}{}{}]", owners, owners.empty() ? "" : " ", note_start, note);
}

std::string read_comment(const Job& job) {
  const std::string comment(trim(ask(
      {"squeue", "--noheader", "--all", "--states=all", "--jobs=" + job.handle, "--format=%k"})));
  return comment == "(null)" ? "" : comment;
}

void write_note(const Job& job, const std::string& note) {
  const std::string comment = read_comment(job);
  if (note_in(comment) != note)
    succeeds({"scontrol", "update", "JobId=" + job.handle, "Comment=" + with_note(comment, note)});
}

void notify(const Job& job, const std::string& message) {
  succeeds({"scontrol", "notify", job.id, "gc-ipu-network: " + message});
}

bool requeue(const Job& job) { return succeeds({"scontrol", "requeue", job.handle}); }

}  // namespace gcipu::slurm
