#include <sys/stat.h>

#include "common/files/peek.hpp"
#include "common/net/sockets.hpp"
#include "common/text/text.hpp"
#include "ctl/cmd/doctor/checks.hpp"
#include "ctl/host/survey/sockets.hpp"
#include "ctl/ops/install/vipu_work.hpp"
#include "ctl/vipu/partition_file.hpp"

namespace gcipu {
namespace {

constexpr const char* run_install = "run `direct-attach-setup install`";

bool accepts(const Facts& facts, const api::Part& part, uint16_t port, const std::string& link) {
  const Endpoint target{part.address.value(), port};
  return static_cast<bool>(connect_as_user(target, link, facts.control_path, 2000));
}

void check_controller(const Facts& facts, Faults& faults) {
  if (facts.is_switched()) {
    facts.require_manager();
    if (listeners_on("tcp", controller_port).empty())
      faults.push_back(
          {fmt::format("no V-IPU controller listens on this host, port {}", controller_port),
           run_install});
    return;
  }
  const api::Unit* master = find_by(facts.status().units, &api::Unit::master, true);
  if (master == nullptr || !is_up(master->gateway))
    throw CannotCheck{"the master's gateway does not answer"};
  if (accepts(facts, *master->gateway, controller_port, management_link(facts.status()))) return;
  faults.push_back({fmt::format("no V-IPU controller answers on unit {}'s gateway, port {}",
                                master->unit, controller_port),
                    run_install});
}

void check_ipuof(const Facts& facts, Faults& faults) {
  bool tried = false;
  for (const api::Unit& unit : facts.status().units) {
    const api::Rnic& rnic = unit.rnic;
    if (!is_up(rnic) || is_disabled(unit)) continue;
    tried = true;
    if (accepts(facts, rnic, ipuof_port, rnic.link.value_or(""))) continue;
    faults.push_back(
        {fmt::format("IPUoF does not answer on unit {}'s RNIC, port {}", unit.unit, ipuof_port),
         fmt::format("if there is a partition, run `gcctl power cycle {}`; otherwise {}", unit.unit,
                     run_install)});
  }
  if (!tried) throw CannotCheck{"no RNIC answers"};
}

void check_partition(const Facts& facts, Faults& faults) {
  const auto names = partition_files();
  if (names.empty() && std::getenv("IPUOF_VIPU_API_HOST") != nullptr)
    throw CannotCheck{"IPUOF_VIPU_API_HOST is set, so Poplar asks the controller"};
  if (names.empty() && (facts.is_switched() || exists(no_partition_path)))
    throw CannotCheck{"there is none, as is usual under a scheduler"};
  if (names.size() != 1) {
    throw Error(fmt::format("{} holds {}, and Poplar needs one", partition_folder,
                            counted(names.size(), "file")),
                run_install);
  }
  const std::string path = fmt::format("{}/{}", partition_folder, names[0]);
  for (const auto& [item, needed] :
       {std::pair<std::string, mode_t>{partition_folder, 0755}, {path, 0644}}) {
    struct stat info {};
    if (stat(item.c_str(), &info) < 0 || (~info.st_mode & needed & S_IRWXO) == 0) continue;
    throw Error(printable(item) + " is not readable by all",
                fmt::format("run `chmod {:04o} {}`", needed, printable(shell_word(item))));
  }
  const std::string fault = check_partition_file(peek(path), facts.status()).fault;
  if (!fault.empty()) faults.push_back({fmt::format("{} {}", printable(path), fault), run_install});
}

void check_vipu(const Facts& facts, Faults& faults) {
  facts.require_manager();
  const GatewayVisit& visit = facts.gateways;
  if (!visit.rack) throw CannotCheck{visit.why_not};
  const auto lacks_gateway = [&](const api::Unit& unit) {
    return !is_disabled(unit) && !visit.clock_errors.contains(unit.unit);
  };
  if (!visit.failures.empty() ||
      (!facts.is_switched() && std::ranges::any_of(facts.status().units, lacks_gateway)))
    throw CannotCheck{"not every gateway can be logged in to"};
  for (const std::string& fault : survey_vipu(*visit.rack))
    faults.push_back(
        {fault, facts.is_switched()
                    ? "run `direct-attach-setup install`, if need be with --rebuild-vipu"
                    : run_install});
}

void check_variables(const Facts& /*facts*/, Faults& faults) {
  const auto look = [&](std::string_view setting, const std::string& place) {
    // IPUOF_VIPU_API_* is not looked for, since a scheduler gives each job its partition that way.
    if (!setting.starts_with("IPUOF_CONFIG_PATH=")) return;
    faults.push_back({fmt::format("{} is set in {}, and can override the partition file",
                                  printable(split(setting, '=').front()), place),
                      "unset it there, unless you mean Poplar to use another partition"});
  };
  for (char** entry = environ; *entry != nullptr; ++entry) look(*entry, "your environment");
  std::vector<std::string> files{"/etc/environment", "/etc/profile", "/etc/bash.bashrc"};
  for (const std::string& name : names_in("/etc/profile.d"))
    files.push_back("/etc/profile.d/" + name);
  for (const std::string& file : files) {
    for (const std::string& line : lines_of(peek(file))) {
      for (const std::string& word : words_in(split(line, '#').front()))
        look(word, printable(file));
    }
  }
}

}  // namespace

std::vector<Check> poplar_checks() {
  return {
      {"vipu-controller",
       "the V-IPU controller runs",
       check_controller,
       {warn.master_disabled.code},
       warn.controller_down.code},
      {"ipuof", "IPUoF answers on each RNIC", check_ipuof, {}, warn.ipuof_down.code},
      {"partition-file", "Poplar's one file names the units' RNICs", check_partition},
      {"vipu-partition",
       "one controller runs, and it has that file's partition",
       check_vipu,
       {warn.vipu_outdated.code}},
      {"ipuof-variables", "no IPUOF_CONFIG_PATH overrides that file", check_variables},
  };
}

}  // namespace gcipu
