#include "common/files/peek.hpp"
#include "common/text/serial.hpp"
#include "ctl/cmd/doctor/assumptions/survey.hpp"
#include "ctl/vipu/clusters.hpp"
#include "ctl/vipu/ipus.hpp"
#include "ctl/vipu/partition_file.hpp"

namespace gcipu {
namespace {

/// Makes a trial untried if what it builds on fails, so that only the cause is named.
template <typename Read>
auto given(Read read) try {
  return read();
} catch (const Error& error) {
  throw CannotCheck{lines_of(error.what()).front()};
}

/// An empty list shows no column, and so proves nothing.
Seen judge_list(size_t rows, const char* noun) {
  return {rows > 0 ? Judgement::holds : Judgement::untried, "it lists " + counted(rows, noun)};
}

std::vector<Agent> known_agents(SurveyedPart& controller) {
  auto agents = given([&] { return controller.logged_in().agents(); });
  if (agents.empty()) throw CannotCheck{"the controller has no agent yet"};
  return agents;
}

/// The first sampled machine that has an agent, and that agent's name.
std::pair<const api::Unit*, std::string> first_agent(SurveyedPart& controller,
                                                     const Survey& survey) {
  const auto agents = known_agents(controller);
  for (const SurveyedPart& part : survey.parts) {
    const api::Unit* unit = survey.unit_of(part);
    if (unit == nullptr || !is_up(unit->gateway)) continue;
    if (const Agent* agent = agent_of(*unit, agents)) return {unit, agent->name};
  }
  throw CannotCheck{"no agent is at the address of a machine in the sample"};
}

Seen try_controller_port(SurveyedPart& controller, Survey& survey) {
  const api::Status& status = survey.status();
  if (controller.ports.empty() && (!status.vipu_units || status.role == api::HostRole::observer ||
                                   (!is_switched(status) && !controller.unit)))
    throw CannotCheck{"V-IPU is not set up here, or its machine is away"};
  return judge(!controller.ports.empty(), "it is open", "it is closed");
}

Seen try_board_serial(SurveyedPart& controller, Survey& survey) {
  const auto [unit, agent] = first_agent(controller, survey);
  const Row facts =
      given([&, &name = agent] { return controller.logged_in().describe_agent(name); });
  const std::string board = printable(value_or_empty(facts, "board serial number"));
  if (board.empty() || !looks_like_serial(unit->serial.value_or("")))
    throw CannotCheck{"one of the two is not known"};
  const std::string saw = fmt::format("the board {} is in {}", board, *unit->serial);
  return judge(same_machine(board, *unit->serial), saw, saw);
}

Seen try_agent_version(SurveyedPart& controller, Survey& survey) {
  const std::string agent = first_agent(controller, survey).second;
  const Row facts = given([&] { return controller.logged_in().describe_agent(agent); });
  const auto version =
      version_in(value_or_empty(facts, facts.contains("version") ? "version" : "agent version"));
  return judge(version.has_value(), "it has " + version.value_or(""), "it gives no version");
}

Seen try_removing_verb(SurveyedPart& controller, Survey& /*survey*/) {
  const Finished help = controller.logged_in().attempt("admin_help").finished;
  for (const std::string& line : lines_of(help.out + help.err)) {
    const Words words = words_in(line);
    if (!words.empty() && (words[0] == "delete" || words[0] == "remove"))
      return {Judgement::holds, "it has " + words[0]};
  }
  return {Judgement::fails, "its help has neither"};
}

Seen try_partition_file(SurveyedPart& controller, Survey& /*survey*/) {
  const auto rows = given([&] { return controller.logged_in().partitions(); });
  const PartitionRow* row =
      find_where(rows, [](const PartitionRow& one) { return one.is_active(); });
  if (row == nullptr) throw CannotCheck{"no partition is active"};
  const Finished answer =
      controller.shell->attempt("get_partition_file", {{"name", row->name}, {"gcd", "0"}}).finished;
  const Json devices = devices_in(answer.out);
  const auto is_sound = [](const Json& device) {
    return device[0].is_string() && Ipv4::parse(device[0].get<std::string>()) &&
           !device[1].is_null();
  };
  // Its job may have ended meanwhile.
  if (devices.empty() && !contains(names_of(controller.shell->partitions()), row->name))
    throw CannotCheck{"the partition has just gone"};
  return judge(!devices.empty() && std::ranges::all_of(devices, is_sound),
               "it lists " + counted(devices.size(), "device"),
               "it prints " + printable(trim(answer.out + answer.err)));
}

std::vector<api::Ipu> listed_ipus(SurveyedPart& controller, const Survey& survey) {
  const int unit = first_agent(controller, survey).first->unit;
  const auto agents = known_agents(controller);
  const std::string table = controller.logged_in().ask("list_ipus").finished.out;
  return filtered(ipus_in_table(table, survey.status(), agents),
                  [&](const api::Ipu& ipu) { return ipu.unit == unit; });
}

std::vector<api::Ipu> known_ipus(SurveyedPart& controller, const Survey& survey) {
  auto ipus = given([&] { return listed_ipus(controller, survey); });
  if (ipus.empty()) throw CannotCheck{"the controller lists no IPU"};
  return ipus;
}

}  // namespace

std::vector<Trial> vipu_trials() {
  using Part = SurveyedPart;
  return {
      {"vipu-port", {}, try_controller_port},
      {"vipu-agents",
       {},
       [](Part& part, Survey&) { return judge_list(part.logged_in().agents().size(), "agent"); }},
      {"vipu-clusters",
       {},
       [](Part& part, Survey&) {
         return judge_list(part.logged_in().clusters().size(), "cluster");
       }},
      {"vipu-partitions",
       {},
       [](Part& part, Survey&) {
         return judge_list(part.logged_in().all_partitions().size(), "partition");
       }},
      {"vipu-allocations",
       {},
       [](Part& part, Survey&) {
         return judge(part.logged_in().allocations().has_value(), "it has allocations",
                      "it lists none that can be read");
       }},
      {"vipu-agent",
       {},
       [](Part& part, Survey& survey) {
         const Row facts = part.logged_in().describe_agent(first_agent(part, survey).second);
         return judge(facts.contains("board serial number"),
                      "it is " + printable(facts.at("status")), "it gives no board serial number");
       }},
      {"board-serial", {}, try_board_serial},
      {"vipu-agent-version", {}, try_agent_version},
      {"vipu-server-version",
       {},
       [](Part& part, Survey&) {
         const auto version = part.logged_in().version();
         return judge(version.has_value(), "it has " + version.value_or(""),
                      "it prints no version");
       }},
      {"vipu-verb", {}, try_removing_verb},
      {"vipu-failure",
       {},
       [](Part& part, Survey&) {
         // A client that fails at everything proves nothing.
         given([&] { return part.logged_in().agents(); });
         const int status =
             part.logged_in().attempt("get_agent", {{"name", "gcipu_none"}}).finished.status;
         const std::string saw =
             fmt::format("asked for an agent that it lacks, it exits with {}", status);
         return judge(status != 0, saw, saw);
       }},
      {"vipu-partition-file", {}, try_partition_file},
      {"ipu-table",
       {},
       [](Part& part, Survey& survey) {
         return judge(!listed_ipus(part, survey).empty(), "it is such a table",
                      "it lists no IPU in such a table");
       }},
      {"ipu-state",
       {},
       [](Part& part, Survey& survey) {
         const auto ipus = known_ipus(part, survey);
         return judge(find_by(ipus, &api::Ipu::state, api::IpuState::ok) != nullptr,
                      "an IPU has no errors",
                      "no IPU says so; the first has " + ipus[0].error.value_or("no error state"));
       }},
      {"ipu-index",
       {},
       [](Part& part, Survey& survey) {
         const size_t count = known_ipus(part, survey).size();
         const std::string saw = fmt::format("a machine's rows name {}", counted(count, "IPU"));
         return judge(count == ipus_per_machine, saw, saw);
       }},
  };
}

}  // namespace gcipu
