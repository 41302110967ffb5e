#include "ctl/ops/install/answers.hpp"

#include "common/files/files.hpp"
#include "common/host/cards.hpp"
#include "common/host/link_use.hpp"
#include "common/text/document.hpp"
#include "common/text/text.hpp"
#include "ctl/base/system/credentials_file.hpp"
#include "ctl/base/views/views.hpp"
#include "ctl/host/import/kept_options.hpp"
#include "ctl/host/import/pod_networks.hpp"
#include "ctl/host/survey/service.hpp"

namespace gcipu {
namespace {

/// The keys of the file that --settings names, if any.
Json keys_from_file(const AnswerFlags& options) {
  const std::string& path = options.settings_file;
  if (path.empty()) return Json::object();
  const char* fix = R"(give a file that holds keys of the settings, such as {"rdma_mtu": 9000})";
  const auto text = read_typed_file(path, fix);
  if (!text) throw Error(ErrorKind::invalid_argument, path + " does not exist", fix);
  const Document document(path, *text);
  document.root().members();
  return document.tidied();
}

void require_flags(const AnswerFlags& options, const Host& host, const Answers& answers) {
  if (!host.earlier_fault.empty())
    throw Error(host.earlier_fault, "correct the file, or remove it");
  // Whatever the file lacks is named when the settings are checked.
  if (!options.settings_file.empty()) return;
  Words missing;
  const AskedKeys known = answers.is_switched() ? answers.so_far() : AskedKeys();
  if (!options.count && known.count < 0) missing.emplace_back("--count");
  if (options.subnet.empty() && !answers.is_switched()) missing.emplace_back("--subnet");
  if (options.mgmt.empty() && known.mgmt.empty()) missing.emplace_back("--mgmt");
  if (options.rnic.empty() && known.rnic.empty()) missing.emplace_back("--rnic");
  if (missing.empty()) return;
  throw Error(ErrorKind::invalid_argument, "a first unattended install also needs " + join(missing),
              "see `direct-attach-setup install --help`");
}

void apply_flags(const AnswerFlags& options, Answers& answers) {
  if (!options.role.empty()) answers.set_role(options.role);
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

/// A host with PCIe IPUs is taken to have no pod, unless a flag, its settings or its admin says so.
bool has_only_cards(const AnswerFlags& options, const std::string& fabric, const Host& host,
                    Console& console) {
  const bool names_pod = options.count || !options.mgmt.empty() || !options.rnic.empty() ||
                         !options.subnet.empty() || !options.role.empty();
  if (fabric == "none" && names_pod) {
    throw Error(ErrorKind::invalid_argument, "--fabric none is for a host that has no pod",
                "leave out the flags that describe one");
  }
  if (!fabric.empty() || names_pod) return fabric == "none";
  if (!host.earlier.is_null()) return !settings_from(host.earlier).has_pod();
  if (!options.settings_file.empty()) return false;
  const std::vector<FoundCard> cards = read_cards();
  if (cards.empty() || !host.draft.is_null() || !host.earlier_fault.empty()) return false;
  console.say(fmt::format("This host has {}.", counted(cards.size(), "PCIe IPU")));
  console.show(cards_view({cards.begin(), cards.end()}));
  return !console.confirm("Is it also cabled to IPU-Machines?", false);
}

/// An observer changes no link, so any link will do for it.
void check_shared_links(const Host& host, const Settings& settings) {
  std::set<int> ours;
  for (const std::string& name : pod_links(settings)) {
    const HostPort* port = host.port(name);
    const auto is_there = [&](const Prefix& slice) {
      return contains(port->link.addresses, slice);
    };
    if (port == nullptr ||
        !(settings.is_observer() || std::ranges::any_of(settings.slices.at(name), is_there))) {
      host.require_shareable(name);
      const auto claims = value_or_empty(host.claims, name);
      if (const Claim* claim = find_by(claims, &Claim::is_exclusive, true)) {
        throw Error(
            fmt::format("the pod cannot have {}: it {}", name, claim->use),
            "bring up the bond, bridge or renamed link and give that, or give another link");
      }
    }
    ours.insert(host.port(name)->link.index);
  }
  for (const auto& [name, slices] : settings.slices) {
    for (const Prefix& slice : slices) {
      const auto route = find_overlap(slice, ours, host.kernel);
      if (!route || settings.is_observer() || contains(host.port(name)->link.addresses, slice))
        continue;
      throw Error(
          fmt::format("{}, for {}, overlaps {}", slice.network(), name, *route),
          R"(check which link is which, or put other "slices" and "addresses" in the settings)");
    }
  }
}

}  // namespace

void check_against(const Host& host, const Settings& settings) {
  if (!settings.has_pod()) return;
  if (settings.is_switched()) {
    check_shared_links(host, settings);
  } else {
    for (const std::string& name : pod_links(settings)) host.require_available(name);
    require_free_subnet(host, settings);
  }
  if (!settings.ext_net_if.empty() && host.port(settings.ext_net_if) == nullptr)
    throw Error("this host has no link named " + settings.ext_net_if, "give another --ext-net-if");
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

AskedKeys Answers::so_far() const {
  auto keys = decode<AskedKeys>(settings);
  if (member(settings, "rnic").is_string()) keys.rnic = {string_member(settings, "rnic")};
  return keys;
}

bool Answers::is_switched() const { return says_switched(settings); }

void Answers::set_fabric(bool switched) {
  if (switched == is_switched()) return;
  for (const char* key :
       {"fabric", "role", "count", "rnic", "subnet", "slices", "master_unit", "addresses", "hosts",
        "units", "ntp_servers", "dhcp_options", "racks_out_of_reach"})
    settings.erase(key);
  if (switched) settings["fabric"] = "switched";
}

void Answers::set_role(const std::string& role) {
  if (role == "observer" || settings.contains("role")) settings["role"] = role;
}

void Answers::set_subnet(const std::string& subnet) {
  const auto before = Prefix::parse(trim(so_far().subnet)).value_or(Settings().subnet);
  if (Prefix::parse(subnet) != before) settings.erase("slices");
  settings["subnet"] = subnet;
}

void Answers::set_links(const std::string& mgmt, const Words& rnic) {
  if (!mgmt.empty()) settings["mgmt"] = mgmt;
  if (rnic.size() == 1 && is_switched()) {
    settings["rnic"] = rnic.front();
  } else if (!rnic.empty()) {
    if (!is_switched()) settings["count"] = rnic.size();
    settings["rnic"] = rnic;
  }
  const AskedKeys now = so_far();
  const Json slices = member(settings, "slices");
  for (const auto& slice : slices.items()) {
    if (slice.key() != now.mgmt && !contains(now.rnic, slice.key()))
      settings["slices"].erase(slice.key());
  }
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

std::string credentials_on_file() {
  // Only a dry run gets here without root.
  if (geteuid() != 0 && access(default_credentials_path, R_OK) < 0) return {};
  return read_file(default_credentials_path, max_typed_file_bytes).value_or("");
}

void Answers::add_logins(const Json& logins) {
  const Json before = editable_credentials(default_credentials_path,
                                           credentials ? *credentials : credentials_on_file());
  Json file = before;
  merge_credentials(file, editable_credentials("the given passwords", to_text(logins)),
                    /*given_is_newer=*/true);
  if (file != before) credentials = format_credentials(default_credentials_path, file);
}

Change Answers::write_credentials() const {
  return {fmt::format("write the passwords to {}", default_credentials_path),
          [text = credentials.value()](Receipt& receipt) {
            // The copy is not in the receipt, so neither a failure nor `uninstall` removes it.
            if (const std::string old = credentials_on_file(); may_lose_password(old, text))
              fmt::print(stderr, "The earlier passwords are kept in {}.\n",
                         keep_old_credentials(default_credentials_path, old));
            receipt.write_file(default_credentials_path, text, 0640, admin_gid());
          }};
}

void write_settings(Receipt& receipt, const Json& settings) {
  // Comments do not survive the rewrite, so the old text is kept.
  if (const auto old = read_file(default_settings_path, max_typed_file_bytes))
    receipt.write_file(fmt::format("{}.bak", default_settings_path), *old, 0644);
  receipt.write_file(default_settings_path, to_text(settings, 2) + "\n", 0644);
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

Answers gather_answers(const AnswerFlags& options, const Host& host, Console& console) {
  const Json& known = host.earlier.is_null() ? host.draft : host.earlier;
  Answers answers{known.is_null() ? Json::object() : known};
  const Json given = keys_from_file(options);
  const std::string fabric =
      options.fabric.empty() ? lower_case(string_member(given, "fabric")) : options.fabric;
  if (has_only_cards(options, fabric, host, console)) {
    Json settings{{"fabric", "none"}};
    if (known.contains("metrics_listen")) settings["metrics_listen"] = known["metrics_listen"];
    settings.update(given);
    check_against(host, settings_from(settings));
    // This refuses the change on a host that has served machines.
    check_plan(to_text(settings));
    return {settings};
  }
  if (lower_case(string_member(known, "fabric")) == "none") answers.settings.erase("fabric");
  if (!fabric.empty()) {
    answers.set_fabric(fabric == "switched");
  } else if (known.is_null()) {
    answers.set_fabric(options.role == "observer" ||
                       (console.can_ask() && ask_if_switched(host, console)));
  }
  // In Direct Attach, the count follows from the links.
  if (given.contains("rnic") && !answers.is_switched()) answers.settings.erase("count");
  answers.settings.update(given);
  if (answers.is_switched() && !answers.settings.contains("units")) {
    answers.set_links(options.mgmt, options.rnic);
    import_site_dhcp(host, console, answers);
  }
  apply_flags(options, answers);
  if (answers.is_switched()) recognise_links(answers.settings, host.kernel);
  if (!console.can_ask() && host.earlier.is_null()) require_flags(options, host, answers);
  // The daemon's own addresses are no word of the site's, so only a first install looks at them.
  const bool follows_site =
      answers.is_switched() && (!host.status || host.status->role == api::HostRole::observer);
  if (console.can_ask()) ask_questions(options, host, console, answers);
  if (follows_site) keep_live_addresses(answers.settings, host.kernel);
  // The options depend on this host's addresses, which are known only now.
  for (const SiteDhcp& server : host.servers_to_stop(settings_from(answers.settings)))
    keep_options(answers.settings, settings_from(answers.settings), server.inventory);
  check_against(host, settings_from(answers.settings));
  return answers;
}

}  // namespace gcipu
