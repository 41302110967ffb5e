#include "ctl/sched/slurm_settings.hpp"

#include <filesystem>

#include "common/files/peek.hpp"
#include "common/settings/racks.hpp"
#include "ctl/base/client/status.hpp"
#include "ctl/sched/exports.hpp"
#include "ctl/sched/pool.hpp"

namespace gcipu {
namespace {

constexpr const char* shipped_hooks = GCIPU_SHARE_FOLDER "/slurm";
constexpr std::array<std::pair<const char*, const char*>, 3> hook_keys{
    {{"Prolog", "prolog"}, {"TaskProlog", "task-prolog"}, {"Epilog", "epilog"}}};

/// A Slurm that does not answer is taken to be recent.
bool is_older_than(const SlurmSite& site, const char* version) {
  return site.config.contains("SLURM_VERSION") &&
         natural_less(site.config.at("SLURM_VERSION"), version);
}

/// A machine that is out of service counts, so that a job that needs it waits for it.
int ipus_in_reach(const api::Status& status) {
  const auto is_in_reach = [](const api::Unit& unit) { return unit.rnic.reachable; };
  return static_cast<int>(ipus_per_machine * filtered(status.units, is_in_reach).size());
}

/// Two pods often have the same addresses, so a pod is named for its first server.
std::string name_of_pod(const SlurmSite& site) {
  const auto licences = slurm::parse_licences(value_or_empty(site.config, "Licenses"));
  if (licences.contains(site.own.pod())) return site.own.pod();
  return std::string(slurm::feature_prefix) + slurm::first_host(site.node_list);
}

/// A job that asks for "ipu" is counted against a pod, if this Slurm has one.
const char* kind_of_cards(const api::Status& status, const SlurmSite& site) {
  const bool has_pod =
      value_or_empty(site.config, "Licenses").find(slurm::feature_prefix) != std::string::npos;
  return has_pod || !status.units.empty() ? "ipu_card" : "ipu";
}

/// Such as "ipu:64".
Words resources_of(const api::Status& status, const SlurmSite& site) {
  Words resources;
  if (!status.units.empty()) resources.push_back(fmt::format("ipu:{}", ipus_in_reach(status)));
  if (const size_t cards = cards_with_nodes(status).size(); cards > 0 || resources.empty())
    resources.push_back(fmt::format("{}:{}", kind_of_cards(status, site), cards));
  return resources;
}

bool has_one_server(const SlurmSite& site) {
  return site.node_list.find_first_of("[,") == std::string::npos;
}

std::string own_name(const SlurmSite& site) {
  if (has_one_server(site)) return site.node_list;
  return site.own.name.empty() ? short_host_name() : site.own.name;
}

/// Our items take the place of the site's that have the same name, which ends at a colon.
SlurmNeed merge_list(const std::string& key, Words items, const Words& ours) {
  std::erase(items, "");
  const bool is_met = std::ranges::all_of(ours, [&](auto& item) { return contains(items, item); });
  for (const std::string& item : ours) {
    if (contains(items, item)) continue;
    std::erase_if(items, [&](auto& old) { return split(old, ':')[0] == split(item, ':')[0]; });
    items.push_back(item);
  }
  return {key + "=" + join(items, ","), is_met};
}

SlurmNeed merge_setting(const SlurmSite& site, const std::string& key, const Words& ours) {
  return merge_list(key, split(value_or_empty(site.config, key), ','), ours);
}

std::string how_to_copy(const SlurmSite& site) {
  return fmt::format(
      "run `cp -rT {} {}/gc-ipu`, and give that folder to every node and to the "
      "controller, as you do slurm.conf",
      shipped_hooks, site.folder);
}

/// Every node runs these scripts, and Slurm drains one that lacks them.
std::vector<SlurmNeed> hook_needs(const SlurmSite& site) {
  const std::string ours = site.has_copy ? site.folder + "/gc-ipu" : shipped_hooks;
  const bool may_lack_package =
      std::ranges::any_of(site.others, std::not_fn(&slurm::Node::has_ipus));
  std::vector<SlurmNeed> needs;
  for (const auto& [key, script] : hook_keys) {
    // From Slurm 24.05 on, there may be several.
    std::string now = value_or_empty(site.config, key);
    if (now.empty()) now = value_or_empty(site.config, fmt::format("{}[0]", key));
    const std::string shipped = fmt::format("{}/{}", shipped_hooks, script);
    const std::string wanted = fmt::format("{}/{}", ours, script);
    if (!now.empty() && now != shipped && now != wanted) {
      needs.push_back(
          {fmt::format("# Keep your {0}, and have {1} run: [ ! -x {2} ] || {2}{3}", key,
                       printable(now), shipped, std::string(key) == "TaskProlog" ? " || exit" : ""),
           contains(site.hooked, key)});
    } else if (may_lack_package && !site.has_copy) {
      throw Error("Slurm has nodes without IPUs, and would drain them for lack of our scripts",
                  how_to_copy(site) + "; or name all of the pod's servers with --nodes");
    } else {
      needs.push_back({fmt::format("{}={}", key, wanted),
                       now == wanted || (now == shipped && !may_lack_package)});
    }
  }
  needs.push_back(merge_setting(site, "PrologFlags", {"Alloc"}));
  return needs;
}

}  // namespace

SlurmSite survey_slurm(const std::string& node_list) {
  const auto is_allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || contains(std::string_view("[]-_.,"), c);
  };
  if (!std::ranges::all_of(node_list, is_allowed))
    throw Error(ErrorKind::invalid_argument, "that is not a list of nodes", "try 'server[1-4]'");
  SlurmSite site{node_list.empty() ? short_host_name() : node_list};
  try {
    site.config = slurm::read_config();
    site.folder = std::filesystem::path(site.config["SLURM_CONF"]).parent_path();
    const auto all = slurm::list_nodes();
    const auto pod = slurm::nodes_of_pod(all);
    if (!pod.empty()) site.own = pod.front();
    if (node_list.empty() && !pod.empty()) {
      const std::string names = join(transformed(pod, &slurm::Node::name), ",");
      site.node_list = trim(slurm::ask({"scontrol", "show", "hostlistsorted", names}));
    }
    const Words own = words_in(slurm::ask({"scontrol", "show", "hostnames", site.node_list}));
    site.others = filtered(all, [&](auto& node) { return !contains(own, node.name); });
  } catch (const slurm::Failure&) {
    site = {site.node_list};
  }
  const auto names_us = [](const std::string& path) {
    return peek(path).find("gc-ipu") != std::string::npos;
  };
  site.has_copy = exists(site.folder + "/gc-ipu/prolog");
  site.has_filter = names_us(site.folder + "/job_submit.lua");
  for (const auto& [key, value] : site.config) {
    const std::string hook = split(key, '[').front();
    if (find_by(hook_keys, &std::pair<const char*, const char*>::first, hook) == nullptr) continue;
    // Slurm takes a pattern such as prolog.d/*.
    const auto folder = std::filesystem::path(value).parent_path();
    const auto is_ours = [&](const std::string& name) { return names_us(folder / name); };
    if (names_us(value) || (contains(value, '*') && std::ranges::any_of(names_in(folder), is_ours)))
      site.hooked.push_back(hook);
  }
  return site;
}

std::vector<SlurmNeed> slurm_needs(const api::Status& status, const SlurmSite& site) {
  if (is_older_than(site, "17.11")) {
    throw Error("this is Slurm " + printable(site.config.at("SLURM_VERSION")),
                "install Slurm 17.11 or later");
  }
  const Words resources = resources_of(status, site);
  const Words kinds = transformed(resources, [](auto& one) { return split(one, ':').front(); });
  std::vector<SlurmNeed> needs{merge_setting(site, "GresTypes", kinds)};
  if (value_or_empty(site.config, "AccountingStorageType").ends_with("slurmdbd")) {
    const Words tracked = transformed(kinds, [](auto& kind) { return "gres/" + kind; });
    needs.push_back(merge_setting(site, "AccountingStorageTRES", tracked));
  }
  // RDMA needs locked memory, and a login node's limit is low.
  const std::string propagated = value_or_empty(site.config, "PropagateResourceLimits");
  if (propagated.empty() || propagated == "ALL") {
    needs.push_back(merge_setting(site, "PropagateResourceLimitsExcept", {"MEMLOCK"}));
  } else if (propagated.find("MEMLOCK") != std::string::npos) {
    needs.push_back({"# Take MEMLOCK out of PropagateResourceLimits."});
  }
  const std::string feature = status.units.empty() ? slurm::cards_feature : name_of_pod(site);
  if (!status.units.empty()) {
    const std::string pod = name_of_pod(site);
    const std::string licences = slurm::to_list(slurm::licences_for(pod, ipus_in_reach(status)));
    needs.push_back(merge_setting(site, "Licenses", split(licences, ',')));
    append(needs, hook_needs(site));
    needs.push_back(site.has_filter
                        ? merge_setting(site, "JobSubmitPlugins", {"lua"})
                        : SlurmNeed{"# Have job_submit.lua run ours, as docs/slurm.md says. Until "
                                    "then, a job may start and be requeued before it waits.",
                                    has_one_server(site)});
  }
  const SlurmNeed gres = merge_list("Gres", site.own.resources, resources);
  const Words features = filtered(
      site.own.features, [](auto& one) { return !one.starts_with(slurm::feature_prefix); });
  const bool is_met = gres.is_met && contains(site.own.features, feature);
  if (has_one_server(site)) {
    needs.push_back({fmt::format("NodeName={} {} {}", site.node_list, gres.line,
                                 merge_list("Features", features, {feature}).line),
                     is_met});
    return needs;
  }
  // The other servers may have other GPUs, features or cards than this one.
  needs.push_back({"# Keep each of these nodes' other Gres and Features.", true});
  needs.push_back(
      {fmt::format("NodeName={} Gres={} Features={}", site.node_list, resources.front(), feature),
       is_met});
  if (resources.size() > 1)
    needs.push_back(
        {fmt::format("# Add {} to the Gres of {} alone.", resources.back(), own_name(site)),
         gres.is_met});
  return needs;
}

std::string slurm_settings(const api::Status& status, const SlurmSite& site) {
  std::string text =
      site.config.empty()
          ? "# Slurm does not answer. Where slurm.conf has one of these keys, keep its values "
            "too.\n"
          : "# Each line has the values that Slurm has now, and replaces the line with its key.\n";
  text += "# Add these to slurm.conf. If a node has a line there already, add to that one.\n";
  if (!value_or_empty(site.config, "SelectType").starts_with("select/cons")) {
    text += fmt::format(
        "# Jobs can share a server only with SelectType=select/{}. Changing that ends every job.\n",
        is_older_than(site, "19.05") ? "cons_res" : "cons_tres");
  }
  for (const SlurmNeed& need : slurm_needs(status, site)) text += need.line + "\n";
  text += "\n# Add these to gres.conf.\n" + comments_on_cards(status);
  if (!status.units.empty()) {
    text += fmt::format("NodeName={} Name=ipu Count={}{}\n", site.node_list, ipus_in_reach(status),
                        is_older_than(site, "19.05") ? "" : " Flags=CountOnly");
  }
  for (const api::Card& card : cards_with_nodes(status)) {
    const std::string file = printable(*card.device_node);
    text += fmt::format("NodeName={} Name={} {}\n", own_name(site), kind_of_cards(status, site),
                        is_older_than(site, "20.11")
                            ? "File=" + file
                            : fmt::format("MultipleFiles={0},{0}_ex,{0}_mailbox,{0}_mem", file));
  }
  return text;
}

}  // namespace gcipu
