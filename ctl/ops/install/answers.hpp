#pragma once

#include "ctl/host/host.hpp"
#include "ctl/ops/install/session.hpp"

namespace gcipu {

/// The keys of the settings that the install asks about, as they stand before they are checked.
struct AskedKeys {
  int count = -1;
  std::string subnet;
  std::string mgmt;
  Words rnic;
  bool allow_port_forwarding = false;
  std::string ext_net_if;
};
BOOST_DESCRIBE_STRUCT(AskedKeys, (), (count, subnet, mgmt, rnic, allow_port_forwarding, ext_net_if))

struct Answers {
  /// The whole settings file, with any keys that the admin added by hand.
  Json settings;
  /// This is set only if the question was answered in this run.
  std::optional<bool> forward;
  /// The whole credentials file, if it is to change.
  std::optional<std::string> credentials;
  /// These write the other files of a backup, before the daemon starts.
  Changes restored;

  AskedKeys so_far() const;
  bool is_switched() const;
  /// Drops the keys that only the other fabric has.
  void set_fabric(bool switched);
  void set_role(const std::string& role);
  void set_subnet(const std::string& subnet);
  void set_links(const std::string& mgmt, const Words& rnic);
  /// The logins on file stay, unless `logins` replaces them.
  void add_logins(const Json& logins);
  void set_forward(bool wanted);
  Change write_credentials() const;
};

/// Starts from the earlier answers, applies the flags, and on a terminal asks the user. It throws
/// Error if the result does not suit the host.
Answers gather_answers(const AnswerFlags& options, const Host& host, Console& console);
/// Throws Error if the settings do not suit the host.
void check_against(const Host& host, const Settings& settings);
void ask_questions(const AnswerFlags& options, const Host& host, Console& console,
                   Answers& answers);

/// Whether the user says that this is a switched pod, when the host looks like the server of one.
bool ask_if_switched(const Host& host, Console& console);
void ask_about_racks(const Host& host, Console& console, Answers& answers);
/// Numbers the links from 1. `describe` fills the last column, under `heading`.
void show_offered_links(const Host& host, const Words& offered, Console& console,
                        const char* heading, std::string (*describe)(const HostPort&));
/// Starts a switched pod's settings from the site's DHCP server, if one serves machines here.
void import_site_dhcp(const Host& host, Console& console, Answers& answers);
void show_unused(Console& console, const std::vector<UnusedLine>& unused);
void show_racks(Console& console, const Settings& settings);

/// It is empty if there is no such file.
std::string credentials_on_file();
void write_settings(Receipt& receipt, const Json& settings);

/// Throws Error, naming a free subnet, if the host routes part of the pod's addresses elsewhere.
void require_free_subnet(const Host& host, const Settings& settings);
Prefix free_subnet(const Host& host, size_t machines);

}  // namespace gcipu
