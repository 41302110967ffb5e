#include "common/host/netlink.hpp"
#include "ctl/base/views/views.hpp"
#include "ctl/cmd/doctor/assumptions/survey.hpp"

namespace gcipu {
namespace {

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
    for (const api::Failure& fault : check.faults)
      fmt::print("{}{}", wrap("     ", shown(fault.message)), wrap("     Fix: ", shown(fault.fix)));
  }
  const auto count = [&](Verdict verdict) {
    return std::ranges::count(findings.checks, verdict, &CheckResult::result);
  };
  fmt::print("\n{} passed, {} failed, {} skipped.\n", count(Verdict::pass), count(Verdict::fail),
             count(Verdict::skip));
}

/// Has the daemon read each BMC now, if the caller may ask for that.
void refresh_bmcs(Client& client) try { client.call(api::ReadBmcs{}); } catch (const Error&) {
  // The checks then go by the daemon's last reading, which is at most 30 s old.
  return;
}

int run_doctor(const DoctorOptions& options) {
  if (options.tries_assumptions) return try_assumptions(options);
  if (!options.units.is_empty())
    throw Error(ErrorKind::invalid_argument, "--unit is for --assumptions",
                "add that, or leave this out");
  const auto client = options.daemon();
  Facts facts{options.socket, options.settings_path, Netlink().dump()};
  refresh_bmcs(*client);
  if (const auto status = status_from(*client)) {
    facts.gateways = visit_gateways({client}, *status);
    for (const api::Unit& unit : status->units) {
      if (is_disabled(unit)) continue;
      if (const auto error = client->call(api::GetUnit{shown(unit.unit)}).clock_error)
        facts.bmc_clock_errors[unit.unit] = *error;
    }
    // A login may have shown the daemon a changed key.
    facts.status_if_running = status_from(*client);
  }
  try {
    facts.settings_if_good = load_settings(options.settings_path);
  } catch (const Error& error) {
    facts.settings_fault = error;
  }
  const Findings findings = run_checks(facts);
  options.as_json ? fmt::print("{}\n", to_text(encode(findings), 2)) : show(findings);
  if (!options.report_path.empty()) {
    write_report(options.report_path, facts, findings, *client);
    if (!options.as_json) fmt::print("The report is {}\n", options.report_path);
  }
  return findings.healthy ? 0 : 1;
}

}  // namespace
}  // namespace gcipu

// `gcctl doctor` starts this program with its own command line.
int main(int argc, char** argv) {
  return gcipu::run_tool(gcipu::gcctl(gcipu::run_doctor, gcipu::bus_client), argc, argv);
}
