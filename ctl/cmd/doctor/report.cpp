#include "common/base/names.hpp"
#include "common/files/peek.hpp"
#include "common/settings/credentials.hpp"
#include "ctl/base/archive/bundle.hpp"
#include "ctl/base/client/history.hpp"
#include "ctl/base/system/process.hpp"
#include "ctl/cmd/doctor/checks.hpp"

namespace gcipu {
namespace {

Words passwords() try {
  return load_credentials(default_credentials_path).passwords();
} catch (const Error&) {
  return {};
}

Bundle gather(const Facts& facts, const Findings& findings, Client& client) {
  Bundle files{{"doctor.json", to_text(encode(findings), 2)},
               {"version", product_version()},
               {"os-release", peek("/etc/os-release")}};
  // A file that is not valid settings may be anything, the credentials included.
  if (facts.settings_if_good) files["settings.json"] = peek(facts.settings_path);
  if (facts.status_if_running) {
    files["status.json"] = to_text(client.call_for_json(api::GetStatus{}), 2);
    files["leases.json"] = to_text(client.call_for_json(api::ListLeases{}), 2);
    files["sensors.json"] = to_text(client.call_for_json(api::ListSensors{}), 2);
    files["history.json"] = to_text({{"events", read_history(client, {})}}, 2);
  }
  const std::map<std::string, Words> commands{
      {"addresses", {"ip", "-d", "-s", "address"}},
      {"routes", {"ip", "route", "show", "table", "all"}},
      {"nftables", {"nft", "list", "ruleset"}},
      {"iptables", {"iptables-save"}},
      {"kernel", {"uname", "-srvm"}},
      {"service", {"systemctl", "cat", "gc-ipu-network.service"}},
      {"journal", {"journalctl", "--no-pager", "-u", "gc-ipu-network", "-n", "5000"}}};
  for (const auto& [name, words] : commands) {
    const Finished finished = run({words});
    files[name + ".txt"] = finished.out + finished.err;
  }
  constexpr size_t most_logs = 10;
  const auto logs = names_in(setup_log_folder);
  for (size_t i = logs.size() - std::min(logs.size(), most_logs); i < logs.size(); ++i)
    files["logs/" + logs[i]] = peek(fmt::format("{}/{}", setup_log_folder, logs[i]));
  return files;
}

}  // namespace

void write_report(const std::string& path, const Facts& facts, const Findings& findings,
                  Client& client) {
  Bundle files = gather(facts, findings, client);
  for (const std::string& password : passwords()) {
    for (auto& [name, content] : files) blot_out(content, password);
  }
  write_bundle(path, "gc-ipu-report", files);
}

}  // namespace gcipu
