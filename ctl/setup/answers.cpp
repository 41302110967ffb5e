#include "ctl/setup/answers.hpp"

#include "common/document.hpp"
#include "common/files.hpp"
#include "common/text.hpp"
#include "ctl/survey/service.hpp"
#include "ctl/system/peek.hpp"

namespace gcipu {
namespace {

void require_flags(const SetupOptions& options, const Host& host) {
  if (!host.earlier_fault.empty())
    throw Error(host.earlier_fault, "correct the file, or remove it");
  Words missing;
  if (!options.count) missing.emplace_back("--count");
  if (options.subnet.empty()) missing.emplace_back("--subnet");
  if (options.mgmt.empty()) missing.emplace_back("--mgmt");
  if (options.rnic.empty()) missing.emplace_back("--rnic");
  if (missing.empty()) return;
  throw Error(ErrorKind::invalid_argument, "a first unattended install also needs " + join(missing),
              "see `direct-attach-setup install --help`");
}

void apply_flags(const SetupOptions& options, Answers& answers) {
  if (!options.subnet.empty()) answers.set_subnet(options.subnet);
  answers.set_links(options.mgmt, options.rnic);
  if (options.count) answers.settings["count"] = *options.count;
  if (options.master) answers.settings["master_unit"] = *options.master;
  if (options.forward) answers.set_forward(*options.forward);
  if (!options.ext_net_if.empty()) answers.settings["ext_net_if"] = options.ext_net_if;
  if (options.credentials_file.empty()) return;
  const auto text = read_file(options.credentials_file, max_typed_file_bytes);
  if (!text) {
    throw Error(ErrorKind::invalid_argument, options.credentials_file + " does not exist",
                R"(give a file that holds {"bmc": {"password": "..."}})");
  }
  parse_credentials(options.credentials_file, *text);
  answers.add_logins(Document(options.credentials_file, *text, Document::Content::secret).tidied());
}

void check_against(const Host& host, const Settings& settings) {
  for (const std::string& name : pod_links(settings)) host.require_available(name);
  if (!settings.ext_net_if.empty() && host.port(settings.ext_net_if) == nullptr)
    throw Error("this host has no link named " + settings.ext_net_if, "give another --ext-net-if");
  require_free_subnet(host, settings);
  if (!host.is_vendors) return;
  const Settings theirs = settings_from(host.earlier);
  const bool keeps_layout =
      settings.subnet == theirs.subnet && settings.mgmt == theirs.mgmt &&
      settings.slices == theirs.slices &&
      std::ranges::all_of(theirs.rnic, [&](auto& n) { return contains(settings.rnic, n); });
  if (!host.pod_addresses.empty() && !keeps_layout) {
    throw Error(fmt::format("the vendor's pod is on {}, with the links {}", theirs.subnet,
                            join(pod_links(theirs))),
                "take it over with those answers first, and then run this again with the new ones");
  }
}

}  // namespace

void Answers::set_subnet(const std::string& subnet) {
  const auto before = Prefix::parse(trim(so_far().subnet)).value_or(Settings().subnet);
  if (Prefix::parse(subnet) != before) settings.erase("slices");
  settings["subnet"] = subnet;
}

void Answers::set_links(const std::string& mgmt, const Words& rnic) {
  if (!mgmt.empty()) settings["mgmt"] = mgmt;
  if (!rnic.empty()) {
    settings["count"] = rnic.size();
    settings["rnic"] = rnic;
  }
  const AskedKeys now = so_far();
  const Json slices = member(settings, "slices");
  for (const auto& slice : slices.items()) {
    if (slice.key() != now.mgmt && !contains(now.rnic, slice.key()))
      settings["slices"].erase(slice.key());
  }
}

void Answers::add_logins(const Json& logins) {
  const std::string text = credentials.value_or(peek(default_credentials_path));
  Json file = text.empty()
                  ? Json::object()
                  : Document(default_credentials_path, text, Document::Content::secret).tidied();
  const Json before = file;
  file.update(logins, /*merge_objects=*/true);
  if (file != before) credentials = to_text(file, 2) + "\n";
}

void Answers::set_forward(bool wanted) {
  forward = wanted;
  if (wanted) {
    settings["allow_port_forwarding"] = true;
  } else if (member(settings, "allow_port_forwarding") != false) {
    // The key is left out, since `false` would also forbid `gcctl forward enable`.
    settings.erase("allow_port_forwarding");
  }
}

Change Answers::write_credentials() const {
  return {fmt::format("write the passwords to {}", default_credentials_path),
          [text = credentials.value()](Receipt& receipt) {
            receipt.write_file(default_credentials_path, text, 0640, admin_gid());
          }};
}

Prefix free_subnet(const Host& host, size_t machines) {
  int length = 24;
  while (subnet_capacity({{}, length}) < machines) --length;
  for (const char* start : {"10.44.44.0", "172.29.44.0", "192.168.144.0"}) {
    Prefix subnet = Prefix{*Ipv4::parse(start), length}.network();
    for (int tries = 0; tries < 12; ++tries, subnet.address = subnet.last() + 1) {
      if (!host.clash_with(subnet)) return subnet;
    }
  }
  return Settings().subnet;
}

void require_free_subnet(const Host& host, const Settings& settings) {
  // If the pod already works on this subnet, an overlapping route evidently does no harm.
  const bool is_in_use = host.status && host.status->subnet == settings.subnet;
  const auto route = is_in_use ? std::nullopt : host.clash_with(settings.subnet);
  if (!route) return;
  const Prefix other = free_subnet(host, settings.rnic.size());
  throw Error(fmt::format("{} overlaps {}", settings.subnet, *route),
              host.clash_with(other) ? "give a subnet that this host does not route"
                                     : fmt::format("{} is free", other));
}

Answers gather_answers(const SetupOptions& options, const Host& host, Console& console) {
  Answers answers{host.earlier.is_null() ? Json::object() : host.earlier};
  if (options.non_interactive && host.earlier.is_null()) require_flags(options, host);
  apply_flags(options, answers);
  if (!options.non_interactive) ask_questions(options, host, console, answers);
  check_against(host, settings_from(answers.settings));
  return answers;
}

}  // namespace gcipu
