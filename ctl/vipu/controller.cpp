#include "ctl/vipu/controller.hpp"

#include "common/base/containers.hpp"
#include "common/files/peek.hpp"
#include "common/text/text.hpp"
#include "ctl/base/system/interrupt.hpp"
#include "ctl/base/system/parallel.hpp"
#include "ctl/base/terminal/table.hpp"

namespace gcipu {
namespace {

using namespace std::chrono_literals;

constexpr auto start_limit = 2min;
constexpr auto test_limit = 45min;

bool has_passed(const Row& row) {
  const Words counts = split(row.at("passed"), '/');
  return counts.size() == 2 && parse_integer(counts[0]) &&
         parse_integer(counts[0]) == parse_integer(counts[1]);
}

/// The services that run the program of the profile's entry `key`, and whether each is active.
std::map<std::string, bool> services_running(const Printout& listing, const char* key) {
  std::vector<Row> services(1);
  for (const std::string& line : lines_of(listing.finished.out)) {
    if (const size_t equals = line.find('='); equals != std::string::npos) {
      services.back()[line.substr(0, equals)] += line.substr(equals + 1);
    } else {
      services.emplace_back();
    }
  }
  const std::string program = from_profile(key);
  std::map<std::string, bool> found;
  for (Row& service : services) {
    // Only the program's own path counts, since an argument may name the other program.
    if (split(service["ExecStart"], ';').front().find(program) != std::string::npos)
      found[service["Id"]] = service["ActiveState"] == "active";
  }
  return found;
}

GatewayService find_service(Printout listing, const char* key) {
  const auto found = services_running(listing, key);
  listing.key = key;
  if (found.size() != 1)
    listing.reject(
        fmt::format("{} services run {}, and one should", found.size(), from_profile(key)));
  return {found.begin()->first, found.begin()->second};
}

}  // namespace

Row Gateway::describe_agent(const std::string& agent_name) {
  const Printout printout = ask("get_agent", {{"name", agent_name}});
  Row facts = read_pairs(printout.finished.out);
  if (!facts.contains("status")) printout.reject("this gives no status");
  return facts;
}

void Gateway::remove(const char* key, const std::vector<Row>& rows, std::chrono::seconds limit) {
  if (verb_to_remove_.empty() && !rows.empty()) {
    const Finished help = attempt("admin_help").finished;
    Words verbs;
    for (const std::string& line : lines_of(help.out + help.err)) {
      if (const Words words = words_in(line); !words.empty()) verbs.push_back(words.front());
    }
    // "delete" is the default, because no vipu-admin is known that lacks it.
    verb_to_remove_ = contains(verbs, "remove") && !contains(verbs, "delete") ? "remove" : "delete";
  }
  for (const Row& row : rows)
    ask(key, {{"remove", verb_to_remove_}, {"name", row.at("name")}}, limit);
}

void Gateway::wait_for_controller() {
  if (!poll_until(start_limit, [&] { return attempt("list_agents").finished.succeeded(); }))
    ask("list_agents");
}

std::string Gateway::ensure_agent(const std::string& host) {
  const auto is_it = [&](const Row& row) { return row.at("host") == host; };
  const auto known = agents();
  const Row* found = find_where(known, is_it);
  std::string id = found != nullptr ? found->at("name") : "ag-" + join(split(host, '.'), "-");
  if (found == nullptr) {
    // Discovery shows when a restarted agent is back, but works only on some controllers.
    poll_until(30s, [&] {
      const Finished seen = attempt("discover_agents").finished;
      const auto rows = read_table(seen.out, {"host"});
      return !seen.succeeded() || !rows || std::ranges::any_of(*rows, is_it);
    });
    ask("create_agent", {{"name", id}, {"address", host}});
  }
  if (poll_until(start_limit, [&] { return lower_case(describe_agent(id)["status"]) == "up"; }))
    return id;
  throw Error(fmt::format("the V-IPU agent at {} has not come up", host),
              "power-cycle that machine, and run this again");
}

void Gateway::test_cluster(Console& console, const std::string& cluster) {
  Printout printout;
  with_progress(console, "testing the cluster's links, which takes minutes", [&] {
    printout = attempt("test_cluster", {{"name", cluster}}, test_limit);
  });
  const auto rows = read_table(printout.finished.out, {"passed", "summary"});
  if (!rows || rows->empty()) printout.reject("this is not a table of test results");
  Table table({"TEST", "DURATION", "PASSED", "SUMMARY"});
  Words failures;
  for (Row row : *rows) {
    const std::string test = printable(row[row.contains("type") ? "type" : "test type"]);
    // A row with no count gives more detail about the row above it.
    const bool passed = row["passed"].empty() || has_passed(row);
    table.add({test,
               printable(row["duration"]),
               {printable(row["passed"]), passed ? Tone::good : Tone::bad},
               printable(row["summary"])});
    if (passed) continue;
    failures.push_back(
        printable(fmt::format("{} {} ({})", test, row["passed"], row["summary"]), 300));
  }
  console.show(table.str());
  if (!failures.empty()) {
    throw Error("the cluster failed its test: " + join(failures, "; "),
                "reseat or replace the cables that it names, and run this again");
  }
  if (!printout.finished.succeeded() || std::ranges::none_of(*rows, has_passed))
    printout.reject("the test did not end well");
}

std::vector<Gateway> find_gateways(const Rack& rack, bool disabled) {
  std::vector<Gateway> gateways;
  for (const api::Unit& unit : rack.status().units) {
    // In a switched pod one machine is always away, and the rest go on without it.
    const bool must_be_up = disabled || is_switched(rack.status());
    if (is_disabled(unit) == disabled && (is_up(unit.gateway) || !must_be_up))
      gateways.emplace_back(rack.part_of(unit, api::Role::gateway));
  }
  in_parallel(gateways.size(), [&](size_t i) {
    const Printout listing = gateways[i].ask("list_services");
    gateways[i].controller = find_service(listing, "controller_program");
    gateways[i].agent = find_service(listing, "agent_program");
  });
  return gateways;
}

Gateway& master_of(std::vector<Gateway>& gateways, const Rack& rack) {
  const api::Unit* master = find_by(rack.status().units, &api::Unit::master, true);
  Gateway* found = master != nullptr ? find_by(gateways, &Gateway::unit, master->unit) : nullptr;
  if (found != nullptr) return *found;
  throw Error("the master unit is disabled, or does not exist",
              "choose another with `direct-attach-setup install --master N`");
}

std::vector<api::Unit> units_with_agents(const api::Status& status, const Words& hosts) {
  const bool has_addresses =
      std::ranges::all_of(hosts, [](auto& host) { return Ipv4::parse(host).has_value(); });
  return filtered(status.units, [&](const api::Unit& unit) {
    return has_addresses ? contains(hosts, address_of(unit.gateway).value_or(Ipv4()).str())
                         : !is_disabled(unit);
  });
}

std::optional<Gateway> find_host_controller() {
  Gateway host(Remote::this_host());
  const Printout listing = host.ask("list_services");
  if (services_running(listing, "controller_program").empty()) return std::nullopt;
  host.controller = find_service(listing, "controller_program");
  return host;
}

Gateway find_controller(const Rack& rack) {
  if (!is_switched(rack.status())) {
    std::vector<Gateway> gateways = find_gateways(rack);
    return master_of(gateways, rack);
  }
  if (auto host = find_host_controller()) return *host;
  throw Error("this host has no V-IPU controller", install_controller_fix);
}

void with_progress(Console& console, const std::string& what, const std::function<void()>& work) {
  console.progress(what);
  auto working = std::async(std::launch::async, work);
  while (working.wait_for(20s) == std::future_status::timeout) console.progress("still at it");
  working.get();
}

}  // namespace gcipu
