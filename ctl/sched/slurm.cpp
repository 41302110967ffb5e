#include "ctl/sched/slurm.hpp"

#include <boost/algorithm/string/replace.hpp>

#include "common/base/containers.hpp"
#include "common/files/peek.hpp"
#include "common/text/text.hpp"

namespace gcipu::slurm {
namespace {

/// The caller's own variables could narrow what these commands list.
std::string ask_slurm(Words words) {
  for (const char* tool : {"SQUEUE_", "SINFO_"}) {
    for (const char* filter :
         {"ACCOUNT", "LICENSES", "NAMES", "PARTITION", "QOS", "STATES", "USERS"})
      unsetenv(fmt::format("{}{}", tool, filter).c_str());
  }
  return must_run({.words = std::move(words), .limit = std::chrono::seconds(30)});
}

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

std::string this_node() {
  if (std::string given = environment("SLURMD_NODENAME"); !given.empty()) return given;
  const Words aliases = words_in(ask_slurm({"scontrol", "show", "aliases", short_host_name()}));
  return aliases.empty() ? short_host_name() : aliases.front();
}

}  // namespace

std::vector<Job> parse_jobs(std::string_view text) {
  constexpr int64_t most_nodes = 1 << 14;
  std::vector<Job> jobs;
  for (const std::string& line : lines_of(text)) {
    const Words fields = split(line, '|');
    if (fields.size() != 6 || !is_job_id(fields[0])) continue;
    const int64_t nodes = std::clamp<int64_t>(parse_integer(fields[2]).value_or(1), 1, most_nodes);
    jobs.push_back({fields[0], fields[1] == "PENDING", static_cast<int>(ipus_in(fields[5]) * nodes),
                    fields[3], printable(fields[4], 32)});
  }
  return jobs;
}

std::vector<Node> parse_nodes(std::string_view text) {
  std::vector<Node> nodes;
  for (const std::string& line : lines_of(text)) {
    const Words fields = split(line, '|');
    // A node is listed once for each of Slurm's queues that it is in.
    if (fields.size() < 4 || find_by(nodes, &Node::name, fields[0]) != nullptr) continue;
    const std::string reason = join({fields.begin() + 3, fields.end()}, "|");
    nodes.push_back({fields[0], fields[1], split(fields[2], ','), reason == "none" ? "" : reason});
  }
  return nodes;
}

bool is_job_partition(const std::string& name) {
  return name.starts_with("slurm_") && is_job_id(name.substr(name.find('_') + 1));
}

std::vector<Job> list_jobs(const Words& filter) {
  Words words{"squeue", "--noheader", "--all", "--format=%A|%T|%D|%B|%u|%b"};
  append(words, filter);
  return parse_jobs(ask_slurm(words));
}

std::vector<Node> nodes_of_pod() {
  const auto all =
      parse_nodes(ask_slurm({"sinfo", "--noheader", "--all", "--Node", "--format=%N|%T|%f|%E"}));
  const std::string name = this_node();
  const Node* own = find_by(all, &Node::name, name);
  if (own == nullptr)
    throw Error("Slurm has no node " + printable(name),
                "add the lines that `gcctl export slurm` prints");
  const auto shares_pod = [&](const std::string& feature) {
    return feature.starts_with(feature_prefix) && contains(own->features, feature);
  };
  std::vector<Node> nodes{*own};
  for (const Node& other : all) {
    if (&other != own && std::ranges::any_of(other.features, shares_pod)) nodes.push_back(other);
  }
  return nodes;
}

void drain(const Node& node, std::string_view mark, const std::string& why) {
  // scontrol drops a quote at either end of a reason.
  const std::string reason =
      std::string(mark) + boost::replace_all_copy(printable(why, 300), "\"", "'");
  if (node.reason != reason)
    ask_slurm({"scontrol", "update", "NodeName=" + node.name, "State=DRAIN", "Reason=" + reason});
}

void resume(const Node& node) {
  ask_slurm({"scontrol", "update", "NodeName=" + node.name, "State=RESUME"});
}

bool requeue(const Job& job) { return run({{"scontrol", "requeue", job.id}}).succeeded(); }

}  // namespace gcipu::slurm
