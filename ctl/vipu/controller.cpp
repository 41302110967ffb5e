#include "ctl/vipu/controller.hpp"

#include "common/base/containers.hpp"
#include "common/files/peek.hpp"
#include "common/text/text.hpp"
#include "ctl/base/system/interrupt.hpp"
#include "ctl/base/system/timekeeper.hpp"
#include "ctl/base/terminal/table.hpp"
#include "ctl/machines/release/version.hpp"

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

void Gateway::find_services() {
  const Printout listing = ask("list_services");
  if (is_this_host() && services_running(listing, "controller_program").empty()) {
    throw Error("this host has no V-IPU controller",
                "install the V-IPU server from Graphcore's release on this host, as a systemd "
                "service; or install with --skip-vipu");
  }
  controller = find_service(listing, "controller_program");
  if (!is_this_host()) agent = find_service(listing, "agent_program");
}

std::optional<std::string> version_in(std::string_view text) {
  const auto version = Version::find_in(text);
  return version ? std::optional(printable(split(version->str(), '+').front(), 40)) : std::nullopt;
}

std::optional<std::string> Gateway::version() {
  const Finished answer = attempt("controller_version").finished;
  // Another line has the controller's address, which could be read as a version.
  for (const std::string& line : lines_of(lower_case(answer.out))) {
    if (answer.succeeded() && line.find("version") != std::string::npos) return version_in(line);
  }
  return std::nullopt;
}

std::optional<Words> Gateway::allocations() {
  const Printout printout = attempt("list_allocations");
  try {
    if (printout.finished.succeeded())
      return names_of(read_list<AllocationRow>(printout, "allocation"));
  } catch (const Error&) {
    // A vipu-admin that lacks a command may print its help, and succeed.
    return std::nullopt;
  }
  return std::nullopt;
}

PartitionRow Gateway::wait_until_settled(const std::string& partition, Duration limit) {
  PartitionRow row;
  const auto has_settled = [&] {
    const std::vector<PartitionRow> rows = all_partitions();
    const PartitionRow* found = find_by(rows, &PartitionRow::name, partition);
    row = found != nullptr ? *found : PartitionRow();
    return found == nullptr || row.is_active() || row.is_broken();
  };
  clock_->poll_until(limit, has_settled, 300ms);
  return row;
}

PartitionRow Gateway::wait_until_active(const std::string& partition) {
  PartitionRow row = wait_until_settled(partition, partition_limit);
  if (!row.is_active()) ask("list_partitions").reject("the partition has not become active");
  return row;
}

Row Gateway::describe_agent(const std::string& agent_name) {
  const Printout printout = ask("get_agent", {{"name", agent_name}});
  Row facts = read_pairs(printout.finished.out);
  if (!facts.contains("status")) printout.reject("this gives no status");
  return facts;
}

void Gateway::remove(const char* key, const Words& names) {
  if (verb_to_remove_.empty() && !names.empty()) {
    const Finished help = attempt("admin_help").finished;
    Words verbs;
    for (const std::string& line : lines_of(help.out + help.err)) {
      if (const Words words = words_in(line); !words.empty()) verbs.push_back(words.front());
    }
    // "delete" is the default, because no vipu-admin is known that lacks it.
    verb_to_remove_ = contains(verbs, "remove") && !contains(verbs, "delete") ? "remove" : "delete";
  }
  for (const std::string& one : names)
    ask(key, {{"remove", verb_to_remove_}, {"name", one}}, partition_limit);
}

void Gateway::drop_allocations(const Words& names) {
  for (const std::string& allocation : names) {
    try {
      remove("remove_allocation", {allocation});
    } catch (const Error&) {
      // Another host may have removed it, or have just put a partition in it.
      check_interrupt();
    }
  }
}

void Gateway::give_all_back() {
  const std::vector<PartitionRow> rows = all_partitions();
  const Words ours = names_of(filtered(rows, is_withholding<PartitionRow>));
  remove("remove_partition", ours);
  if (ours.size() < rows.size()) return;
  drop_allocations(filtered(allocations().value_or(Words()), [](const std::string& one) {
    return one.starts_with(reserved_prefix);
  }));
}

void Gateway::stop_controller() {
  // A partition that was left would hold its IPUs if this controller ever ran again.
  remove("remove_partition", names_of(all_partitions()));
  ask("stop_service", {{"service", controller.name}});
}

void Gateway::start_controller() {
  if (!std::exchange(controller.active, true))
    ask(is_this_host() ? "start_host_service" : "start_service", {{"service", controller.name}});
  if (!clock_->poll_until(start_limit, [&] { return attempt("list_agents").finished.succeeded(); }))
    ask("list_agents");
}

std::string Gateway::ensure_agent(const std::string& host, bool there) {
  const auto is_it = [&](const Row& row) { return row.at("host") == host; };
  const auto known = agents();
  const Agent* found = find_by(known, &Agent::host, host);
  std::string id = found != nullptr ? found->name : "ag-" + join(split(host, '.'), "-");
  if (found == nullptr) {
    // Discovery shows when a restarted agent is back, but works only on some controllers.
    clock_->poll_until(30s, [&] {
      if (!there) return true;
      const Finished seen = attempt("discover_agents").finished;
      const auto rows = read_table(seen.out, {"host"});
      return !seen.succeeded() || !rows || std::ranges::any_of(*rows, is_it);
    });
    ask("create_agent", {{"name", id}, {"address", host}});
  }
  if (!there || clock_->poll_until(
                    start_limit, [&] { return lower_case(describe_agent(id)["status"]) == "up"; }))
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
      gateways.emplace_back(rack.part_of(unit, api::Role::gateway), rack.clock());
  }
  rack.clock().in_parallel(
      gateways.size(), [&](size_t i) { gateways[i].find_services(); }, usual_fan_out);
  return gateways;
}

Gateway find_gateway(const Rack& rack, const api::Unit& unit) {
  Gateway gateway(rack.part_of(unit, api::Role::gateway), rack.clock());
  gateway.find_services();
  return gateway;
}

Gateway reach_controller(const Rack& rack) {
  if (is_switched(rack.status())) return {rack.this_host(), rack.clock()};
  const api::Unit* master = find_by(rack.status().units, &api::Unit::master, true);
  if (master == nullptr)
    throw Error("this host has no pod with a V-IPU controller", "see `gcctl status`");
  return {rack.part_of(*master, api::Role::gateway), rack.clock()};
}

Gateway find_controller(const Rack& rack) {
  const api::Unit* master = find_by(rack.status().units, &api::Unit::master, true);
  if (!is_switched(rack.status()) && (master == nullptr || is_disabled(*master))) {
    throw Error("the master unit is disabled, or does not exist",
                "choose another with `direct-attach-setup install --master N`");
  }
  Gateway controller = reach_controller(rack);
  controller.find_services();
  return controller;
}

void with_progress(Console& console, const std::string& what, const std::function<void()>& work) {
  console.progress(what);
  const auto reminder = real_time().repeat(20s, [&] { console.progress("still at it"); });
  work();
}

}  // namespace gcipu
