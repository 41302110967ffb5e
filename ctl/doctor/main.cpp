#include <cstdio>

#include "common/host/netlink.hpp"
#include "common/names.hpp"
#include "ctl/doctor/report.hpp"
#include "ctl/terminal/command_line.hpp"
#include "ctl/views/views.hpp"

namespace gcipu {
namespace {

Patient admit(const std::string& settings_path, const std::string& socket, Client& client) {
  Patient patient{
      .control_path = socket, .kernel = Netlink().dump(), .status_if_running = status_from(client)};
  try {
    patient.settings_if_good = load_settings(settings_path);
  } catch (const Error& error) {
    patient.settings_fault = error;
  }
  return patient;
}

size_t count_of(const Json& results, const char* verdict) {
  const auto has_it = [&](const Json& result) { return member(result, "result") == verdict; };
  return static_cast<size_t>(std::count_if(results.begin(), results.end(), has_it));
}

void show(const Json& results) {
  for (const Json& result : results) {
    const std::string name = shown(result, "name");
    if (member(result, "result") == "pass") {
      fmt::print("{} {:<18} {}\n", paint("pass", Tone::good), name, shown(result, "claim"));
    } else if (member(result, "result") == "skip") {
      fmt::print("{} {:<18} {}\n", paint("skip", Tone::faint), name,
                 shown(result, "skipped_because"));
    } else {
      fmt::print("{} {}\n", paint("FAIL", Tone::bad), name);
    }
    for (const Json& fault : member(result, "faults")) {
      fmt::print("{}{}", wrap("     ", shown(fault, "message")),
                 wrap("     Fix: ", shown(fault, "fix")));
    }
  }
  fmt::print("\n{} passed, {} failed, {} skipped.\n", count_of(results, "pass"),
             count_of(results, "fail"), count_of(results, "skip"));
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
    const Patient patient = admit(settings, socket, *client);
    const Json results = examine(patient);
    const bool healthy = count_of(results, "fail") == 0;
    const Json findings{{"healthy", healthy}, {"checks", results}};
    as_json ? fmt::print("{}\n", to_text(findings, 2)) : show(results);
    if (!report.empty()) {
      write_report(report, settings, patient, findings, *client);
      if (!as_json) fmt::print("The report is {}\n", report);
    }
    return healthy ? 0 : 1;
  });
} catch (const std::exception& error) {
  std::fprintf(stderr, "gcctl: %s\n", error.what());
  return 1;
}
