#include "ctl/vipu/controller.hpp"

#include <algorithm>
#include <future>

#include "common/containers.hpp"
#include "common/text.hpp"
#include "ctl/system/interrupt.hpp"
#include "ctl/system/parallel.hpp"
#include "ctl/system/peek.hpp"
#include "ctl/terminal/table.hpp"

namespace gcipu {
namespace {

using namespace std::chrono_literals;

constexpr auto start_limit = 2min;
constexpr auto test_limit = 45min;

/// The column that names a thing is headed by its kind, or else by "name" or "id".
void name_rows(std::vector<Row>& rows, const std::string& kind, const Printout& printout) {
  for (Row& row : rows) {
    for (const std::string& heading : {kind, kind + " id", std::string("id")}) {
      if (row.contains(heading)) row.try_emplace("name", row[heading]);
    }
    if (!row.contains("name")) printout.reject("no column names the " + kind);
  }
}

bool has_passed(const Row& row) {
  const Words counts = split(row.at("passed"), '/');
  return counts.size() == 2 && parse_integer(counts[0]) &&
         parse_integer(counts[0]) == parse_integer(counts[1]);
}

}  // namespace

void Gateway::find_services() {
  const Printout printout = remote.ask("list_services");
  std::vector<Row> services(1);
  for (const std::string& line : lines_of(printout.finished.out)) {
    const size_t equals = line.find('=');
    if (equals == std::string::npos) services.emplace_back();
    if (equals != std::string::npos)
      services.back()[line.substr(0, equals)] += line.substr(equals + 1);
  }
  const auto find = [&](const char* key) {
    const std::string program = from_profile(key);
    std::map<std::string, bool> found;
    for (Row& service : services) {
      // Only the program's own path: an argument may name the other one.
      const std::string path = split(service["ExecStart"], ';').front();
      if (path.find(program) != std::string::npos)
        found[service["Id"]] = service["ActiveState"] == "active";
    }
    if (found.size() != 1) {
      Printout shown = printout;
      shown.key = key;
      shown.reject(fmt::format("{} services run {}, and one should", found.size(), program));
    }
    return GatewayService{found.begin()->first, found.begin()->second};
  };
  controller = find("controller_program");
  agent = find("agent_program");
}

std::vector<Row> Gateway::list(const char* key, const std::vector<std::string>& headings) {
  const Printout printout = remote.ask(key);
  const std::string text = lower_case(trim(printout.finished.out));
  if (text.empty() || (text.starts_with("no ") && text.find('\n') == std::string::npos)) return {};
  auto rows = read_table(printout.finished.out, headings);
  if (!rows) printout.reject("this is not the table that was expected");
  const std::string plural = split(key, '_').back();
  name_rows(*rows, plural.substr(0, plural.size() - 1), printout);
  return *rows;
}

std::vector<Row> Gateway::agents() { return list("list_agents", {"host"}); }
std::vector<Row> Gateway::clusters() { return list("list_clusters", {}); }
std::vector<Row> Gateway::partitions() {
  return list("list_partitions", {"cluster", "size", "state"});
}

Row Gateway::describe_agent(const std::string& name) {
  const Printout printout = remote.ask("get_agent", {{"name", name}});
  Row facts = read_pairs(printout.finished.out);
  if (!facts.contains("status")) printout.reject("this gives no status");
  return facts;
}

void Gateway::remove(const char* key, const std::string& name, std::chrono::seconds limit) {
  if (verb_to_remove_.empty()) {
    const Finished help = remote.attempt("admin_help").finished;
    Words verbs;
    for (const std::string& line : lines_of(help.out + help.err)) {
      if (const Words words = words_in(line); !words.empty()) verbs.push_back(words.front());
    }
    // Only "delete" has ever been seen.
    verb_to_remove_ = contains(verbs, "remove") && !contains(verbs, "delete") ? "remove" : "delete";
  }
  remote.ask(key, {{"remove", verb_to_remove_}, {"name", name}}, limit);
}

void Gateway::wait_for_controller() {
  if (!poll_until(start_limit,
                  [&] { return remote.attempt("list_agents").finished.succeeded(); })) {
    remote.ask("list_agents");
  }
}

std::string Gateway::ensure_agent(const std::string& address) {
  const auto known = agents();
  const Row* found = find_where(known, [&](const Row& row) { return row.at("host") == address; });
  std::string name = found != nullptr ? found->at("name") : "ag-" + join(split(address, '.'), "-");
  if (found == nullptr) {
    // Discovery shows when a restarted agent is back, but works only on some controllers.
    poll_until(30s, [&] {
      const Finished seen = remote.attempt("discover_agents").finished;
      const auto rows = read_table(seen.out, {"host"});
      return !seen.succeeded() || !rows || find_where(*rows, [&](const Row& row) {
                                             return row.at("host") == address;
                                           }) != nullptr;
    });
    remote.ask("create_agent", {{"name", name}, {"address", address}});
  }
  if (!poll_until(start_limit,
                  [&] { return lower_case(describe_agent(name)["status"]) == "up"; })) {
    throw Error(fmt::format("the V-IPU agent at {} has not come up", address),
                "power-cycle that machine, and run this again");
  }
  return name;
}

void Gateway::test_cluster(Console& console) {
  Printout printout;
  with_progress(console, "testing the cluster's links, which takes minutes", [&] {
    printout = remote.attempt("test_cluster", {{"name", cluster_name}}, test_limit);
  });
  const auto rows = read_table(printout.finished.out, {"passed", "summary"});
  if (!rows || rows->empty()) printout.reject("this is not a table of test results");
  Table table({"TEST", "DURATION", "PASSED", "SUMMARY"});
  Words failures;
  for (Row row : *rows) {
    const std::string name = printable(row.contains("type") ? row["type"] : row["test type"]);
    const bool is_detail = row["passed"].empty();
    const bool passed = is_detail || has_passed(row);
    table.add({{name},
               {printable(row["duration"])},
               {printable(row["passed"]), passed ? Tone::good : Tone::bad},
               {printable(row["summary"])}});
    if (!passed)
      failures.push_back(
          printable(fmt::format("{} {} ({})", name, row["passed"], row["summary"]), 300));
  }
  console.show(table.str());
  if (!failures.empty()) {
    throw Error("the cluster failed its test: " + join(failures, "; "),
                "reseat or replace the cables that it names, and run this again");
  }
  if (!printout.finished.succeeded() || std::ranges::none_of(*rows, has_passed))
    printout.reject("the test did not end well");
}

std::vector<Gateway> find_gateways(const Rack& rack) {
  std::vector<Gateway> gateways;
  for (const api::Unit& unit : rack.status().units) {
    if (!is_disabled(unit)) gateways.emplace_back(rack.part_of(unit, api::Role::gateway));
  }
  in_parallel(gateways.size(), [&](size_t i) { gateways[i].find_services(); });
  return gateways;
}

Gateway& master_of(std::vector<Gateway>& gateways, const Rack& rack) {
  for (const api::Unit& unit : rack.status().units) {
    Gateway* gateway =
        find_where(gateways, [&](const Gateway& g) { return g.remote.unit == unit.unit; });
    if (gateway != nullptr && unit.master) return *gateway;
  }
  throw Error("the master unit is disabled, or does not exist",
              "choose another with `direct-attach-setup install --master N`");
}

void with_progress(Console& console, const std::string& what, const std::function<void()>& work) {
  console.progress(what);
  auto working = std::async(std::launch::async, work);
  while (working.wait_for(20s) == std::future_status::timeout) console.progress("still at it");
  working.get();
}

}  // namespace gcipu
