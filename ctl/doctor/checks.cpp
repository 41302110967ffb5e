#include "ctl/doctor/checks.hpp"

#include "ctl/client/client.hpp"
#include "ctl/survey/service.hpp"
#include "ctl/views/views.hpp"

namespace gcipu {

const Settings& Patient::settings() const {
  if (!settings_if_good) throw Unknowable{"the settings cannot be read"};
  return *settings_if_good;
}

const Json& Patient::status() const {
  if (!status_if_running) throw Unknowable{"the daemon is not running"};
  return *status_if_running;
}

std::vector<const KernelLink*> Patient::pod_devices() const {
  std::vector<std::string> names;
  if (status_if_running) {
    for (const Json& link : member(status(), "links")) names.push_back(string_member(link, "name"));
  } else {
    names = pod_links(settings());
  }
  std::vector<const KernelLink*> devices;
  for (const std::string& name : names) {
    if (const KernelLink* device = kernel.find(name)) devices.push_back(device);
  }
  return devices;
}

std::vector<const KernelLink*> Patient::rdma_devices() const {
  const std::string management = status_if_running ? management_link(status()) : settings().mgmt;
  auto devices = pod_devices();
  std::erase(devices, kernel.find(management));
  return devices;
}

std::set<int> Patient::pod_indexes() const {
  std::set<int> indexes;
  for (const KernelLink* link : pod_devices()) indexes.insert(link->index);
  return indexes;
}

Faults only_the_daemon_knows(const Patient& patient) {
  patient.status();
  return {};
}

Json examine(const Patient& patient) {
  std::vector<Check> checks;
  for (const auto group :
       {host_checks, link_checks, firewall_checks, selinux_checks, machine_checks, poplar_checks})
    append(checks, group());
  checks.push_back({"other-warnings", "the daemon has no other warning", only_the_daemon_knows});

  Json unreported = member(patient.status_if_running.value_or(Json()), "warnings");
  Json results = Json::array();
  for (const Check& check : checks) {
    Faults faults;
    std::string unknown;
    try {
      faults = check.run(patient);
    } catch (const Unknowable& lack) {
      unknown = lack.why;
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::not_permitted) {
        unknown = error.what();
      } else {
        faults.push_back({error.what(), error.fix()});
      }
    }
    for (Json& warning : unreported) {
      if (warning.is_null()) continue;
      if (&check != &checks.back() &&
          !contains(check.warning_codes, string_member(warning, "code")))
        continue;
      faults.push_back({shown(warning, "message"), shown(warning, "fix")});
      warning = nullptr;
    }
    const char* verdict = unknown.empty() ? "pass" : "skip";
    Json result{{"name", check.name},
                {"result", faults.empty() ? verdict : "fail"},
                {"claim", check.claim},
                {"skipped_because", or_null(unknown)},
                {"faults", Json::array()}};
    for (const Fault& fault : faults)
      result["faults"].push_back({{"message", fault.cause}, {"fix", fault.fix}});
    results.push_back(std::move(result));
  }
  return results;
}

}  // namespace gcipu
