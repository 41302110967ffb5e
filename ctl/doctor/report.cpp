#include <archive.h>
#include <archive_entry.h>

#include <ctime>

#include "common/credentials.hpp"
#include "common/files.hpp"
#include "common/names.hpp"
#include "ctl/doctor/checks.hpp"
#include "ctl/system/peek.hpp"
#include "ctl/system/process.hpp"

namespace gcipu {
namespace {

using Files = std::map<std::string, std::string>;

Words passwords() try {
  Credentials credentials = load_credentials(default_credentials_path);
  credentials.units[0] = credentials.shared;
  Words found;
  for (const auto& [unit, logins] : credentials.units) {
    if (logins.bmc) found.push_back(logins.bmc->password);
    if (logins.gateway) found.push_back(logins.gateway->password);
  }
  return found;
} catch (const Error&) {
  return {};
}

Files gather(const Facts& facts, const Findings& findings, Client& client) {
  Files files{{"doctor.json", to_text(encode(findings), 2)},
              {"version", product_version()},
              {"os-release", peek("/etc/os-release")}};
  // A file that is not valid settings may be anything, the credentials included.
  if (facts.settings_if_good) files["settings.json"] = peek(facts.settings_path);
  if (facts.status_if_running) {
    files["status.json"] = to_text(client.call_for_json(api::GetStatus{}), 2);
    files["leases.json"] = to_text(client.call_for_json(api::ListLeases{}), 2);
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

std::string pack(const Files& files) {
  std::string packed;
  const std::shared_ptr<archive> out(archive_write_new(), archive_write_free);
  const auto check = [&](auto result) {
    if (result < 0)
      throw Error(fmt::format("cannot pack the report: {}", archive_error_string(out.get())));
  };
  const auto take = [](archive*, void* into, const void* bytes, size_t size) {
    static_cast<std::string*>(into)->append(static_cast<const char*>(bytes), size);
    return static_cast<la_ssize_t>(size);
  };
  check(archive_write_add_filter_gzip(out.get()));
  check(archive_write_set_format_pax_restricted(out.get()));
  check(archive_write_set_bytes_in_last_block(out.get(), 1));
  check(archive_write_open(out.get(), &packed, nullptr, take, nullptr));
  for (const auto& [name, content] : files) {
    const std::shared_ptr<archive_entry> entry(archive_entry_new(), archive_entry_free);
    archive_entry_set_pathname(entry.get(), ("gc-ipu-report/" + name).c_str());
    archive_entry_set_mode(entry.get(), AE_IFREG | 0644);
    archive_entry_set_size(entry.get(), static_cast<la_int64_t>(content.size()));
    archive_entry_set_mtime(entry.get(), std::time(nullptr), 0);
    check(archive_write_header(out.get(), entry.get()));
    check(archive_write_data(out.get(), content.data(), content.size()));
  }
  check(archive_write_close(out.get()));
  return packed;
}

}  // namespace

void write_report(const std::string& path, const Facts& facts, const Findings& findings,
                  Client& client) {
  if (exists(path)) throw Error(path + " exists", "give another name, or remove it");
  Files files = gather(facts, findings, client);
  for (const std::string& password : passwords()) {
    for (auto& [name, content] : files) blot_out(content, password);
  }
  write_file_durably(path, pack(files), 0600);
}

}  // namespace gcipu
