#include "common/host/netlink.hpp"
#include "common/text/document.hpp"
#include "ctl/host/survey/service.hpp"
#include "ctl/ops/install/answers.hpp"
#include "ctl/ops/install/steps.hpp"
#include "ctl/ops/pod_changes.hpp"

namespace gcipu {
namespace {

Json settings_on_file() {
  const auto text = read_typed_file(default_settings_path, "run this with sudo");
  return text ? Document(default_settings_path, *text).tidied() : Json();
}

Json unused_json(const std::vector<UnusedLine>& unused) {
  Json lines = Json::array();
  for (const auto& [line, reason, loss] : unused)
    lines.push_back(
        {{"file", line.file}, {"line", line.number}, {"text", line.text}, {"reason", reason}});
  return lines;
}

/// If the daemon refuses the new file, the earlier one comes back.
void apply_import(Session& session, const Json& settings, bool has_daemon) try {
  session.make({fmt::format("write {}", default_settings_path),
                [&](Receipt& receipt) { write_settings(receipt, settings); }});
  if (!has_daemon) return;
  session.make({"have the daemon apply the settings", [&](Receipt&) {
                  const Words pending = reload_settings(session.guard).value().pending;
                  session.note_disruptions(pending);
                  if (pending.empty()) return;
                  session.console.warn(
                      "These would stop a job, and wait for `gcctl reload --allow-disruption`:");
                  for (const std::string& change : pending) session.console.say("  - " + change);
                }});
} catch (const Error&) {
  session.roll_back();
  throw;
}

}  // namespace

void show_unused(Console& console, const std::vector<UnusedLine>& unused) {
  if (!unused.empty()) console.say("These lines were not used:");
  for (const auto& [line, reason, loss] : unused)
    console.show(fmt::format("  {}: {} ({})", line.str(), printable(line.text, 60), reason));
}

void import_file(Session& session) {
  const SetupOptions& options = session.options;
  Console& console = session.console;
  const KernelView kernel = Netlink().dump();
  const Inventory inventory = read_site_file(options.file, kernel);
  const Json earlier = settings_on_file();
  Answers answers{earlier};
  if (earlier.is_null()) answers.settings = {{"fabric", "switched"}};
  answers.set_links(options.answers.mgmt, options.answers.rnic);
  const auto [settings, unused] = import_inventory(inventory, answers.settings, kernel);
  if (to_text(settings, 2).size() >= max_typed_file_bytes) {
    throw Error(
        fmt::format("the settings would be larger than the limit of {} KiB",
                    max_typed_file_bytes / 1024),
        "leave the serials or the RNICs' MACs out of the file, since the daemon learns them, or "
        "send the machines no names");
  }
  session.result["settings"] = settings;
  session.result["unused"] = unused_json(unused);

  const Settings checked = parse_draft(settings);
  console.say(fmt::format("With {}, the pod is as follows.", printable(options.file, 400)));
  if (checked.is_switched()) {
    show_racks(console, checked);
  } else {
    console.say(
        fmt::format("  Machines: {}; {} pinned", checked.unit_count(), checked.units.size()));
  }
  show_unused(console, unused);
  if (settings == earlier) return console.say("The settings say that already.");
  if (options.consent.dry_run) {
    session.announce({{fmt::format("write {}", default_settings_path)}});
    if (!daemon_status()) return;
    if (geteuid() == 0) return preview_reload(session.guard, to_text(settings));
    return console.say("With sudo, this also says whether that would stop a job.");
  }

  refuse_if_locked();
  const bool has_daemon = daemon_status().has_value();
  apply_import(session, settings, has_daemon);
  console.say(fmt::format("Wrote {}. Run `sudo direct-attach-setup install` to {}.",
                          default_settings_path, has_daemon ? "finish" : "bring the pod up"),
              Tone::good);
}

}  // namespace gcipu
