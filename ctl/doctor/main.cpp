#include <cstdio>

#include "common/host/netlink.hpp"
#include "common/names.hpp"
#include "ctl/doctor/report.hpp"
#include "ctl/terminal/command_line.hpp"
#include "ctl/views/views.hpp"

namespace gcipu {
namespace {

Facts gather_facts(const std::string& settings_path, const std::string& socket, Client& client) {
  Facts facts{
      .control_path = socket, .kernel = Netlink().dump(), .status_if_running = status_from(client)};
  try {
    facts.settings_if_good = load_settings(settings_path);
  } catch (const Error& error) {
    facts.settings_fault = error;
  }
  return facts;
}

void show(const Findings& findings) {
  for (const CheckResult& check : findings.checks) {
    if (check.result == Verdict::pass) {
      fmt::print("{} {:<18} {}\n", paint("pass", Tone::good), check.name, check.claim);
    } else if (check.result == Verdict::skip) {
      fmt::print("{} {:<18} {}\n", paint("skip", Tone::faint), check.name,
                 shown(check.skipped_because));
    } else {
      fmt::print("{} {}\n", paint("FAIL", Tone::bad), check.name);
    }
    for (const Fault& fault : check.faults)
      fmt::print("{}{}", wrap("     ", shown(fault.message)), wrap("     Fix: ", shown(fault.fix)));
  }
  const auto count = [&](Verdict verdict) {
    return std::ranges::count(findings.checks, verdict, &CheckResult::result);
  };
  fmt::print("\n{} passed, {} failed, {} skipped.\n", count(Verdict::pass), count(Verdict::fail),
             count(Verdict::skip));
}

}  // namespace
}  // namespace gcipu

int main(int argc, char** argv) try {
  using namespace gcipu;
  std::string socket = default_socket();
  std::string settings = default_settings_path;
  std::string report;
  bool use_bus = false;
  bool as_json = false;
  CLI::App app("What `gcctl doctor` runs.", "gcctl");
  app.add_option("--socket", socket);
  app.add_option("--config", settings);
  app.add_option("--report", report);
  app.add_flag("--bus", use_bus);
  app.add_flag("--json", as_json);
  return run_tool(app, argc, argv, [&] {
    const auto client = client_for(use_bus ? "" : socket);
    const Facts facts = gather_facts(settings, socket, *client);
    const Findings findings = run_checks(facts);
    as_json ? fmt::print("{}\n", to_text(encode(findings), 2)) : show(findings);
    if (!report.empty()) {
      write_report(report, settings, facts, findings, *client);
      if (!as_json) fmt::print("The report is {}\n", report);
    }
    return findings.healthy ? 0 : 1;
  });
} catch (const std::exception& error) {
  std::fprintf(stderr, "gcctl: %s\n", error.what());
  return 1;
}
