#include "ctl/host/receipt/snapshot.hpp"

#include <boost/algorithm/hex.hpp>

#include "common/base/containers.hpp"
#include "common/text/json_codec.hpp"
#include "common/text/text.hpp"

namespace gcipu {

BOOST_DESCRIBE_STRUCT(Snapshot::Service, (), (enabled, active, vendors))
BOOST_DESCRIBE_STRUCT(Snapshot::Link, (), (name, up, mtu, addresses, ours))
BOOST_DESCRIBE_STRUCT(Snapshot::Path, (), (path, kind, mode, owner, group, content))
BOOST_DESCRIBE_STRUCT(Command, (), (words, input))
BOOST_DESCRIBE_STRUCT(Opening, (), (firewall, rule))
BOOST_DESCRIBE_STRUCT(Snapshot::DhcpServer, (), (unit, enabled))
BOOST_DESCRIBE_STRUCT(Snapshot, (),
                      (service, members, links, paths, nat_rules, openings, dhcp_servers))

namespace {

constexpr int format_version = 2;
/// An older receipt may lack these.
constexpr std::array keys_of_version_2{"openings", "dhcp_servers"};

/// Appends each item of `more` whose `key` is not in `list` yet.
template <typename T, typename Key = std::identity>
void add_missing(std::vector<T>& list, const std::vector<T>& more, Key key = {}) {
  for (const T& item : more) {
    if (std::ranges::count(list, std::invoke(key, item), key) == 0) list.push_back(item);
  }
}

}  // namespace

std::optional<FileContent> FileContent::parse(const std::string& hex) try {
  return FileContent{boost::algorithm::unhex(hex)};
} catch (const boost::algorithm::hex_decode_error&) {
  return std::nullopt;
}

std::string FileContent::str() const { return to_hex(bytes); }

void Snapshot::merge(const Snapshot& later) {
  if (!service) service = later.service;
  add_missing(members, later.members);
  add_missing(links, later.links, &Link::name);
  add_missing(paths, later.paths, &Path::path);
  add_missing(nat_rules, later.nat_rules);
  add_missing(openings, later.openings);
  add_missing(dhcp_servers, later.dhcp_servers, &DhcpServer::unit);
  for (const Link& link : later.links)
    add_missing(std::ranges::find(links, link.name, &Link::name)->ours, link.ours);
  std::ranges::sort(members);
  std::ranges::sort(links, {}, &Link::name);
  std::ranges::sort(paths, {}, &Path::path);
}

std::string format_snapshot(const Snapshot& snapshot) {
  Json file{{"version", format_version}};
  file.update(encode(snapshot));
  return to_text(file, 1) + "\n";
}

Snapshot parse_snapshot(const std::string& file_name, const std::string& text) {
  const Json file = parse_json(text).value_or(Json());
  if (member(file, "version").is_number() && member(file, "version") > format_version)
    throw Error(file_name + " is from a later release", "install that release again");
  auto snapshot = decode<Snapshot>(file);
  // decode() passes over what it cannot read, but root must not act on a part of a receipt. So the
  // snapshot must encode as the file again, apart from unknown keys and the optional ones.
  const auto is_damage = [](const Json& step) {
    return step.at("op") != "remove" &&
           (step.at("op") != "add" ||
            !contains(keys_of_version_2, string_member(step, "path").substr(1)));
  };
  const auto is_unknown = [](const Snapshot::Path& entry) { return entry.kind < PathKind::absent; };
  const Json patch = Json::diff(file, encode(snapshot));
  if (std::any_of(patch.begin(), patch.end(), is_damage) ||
      std::ranges::any_of(snapshot.paths, is_unknown)) {
    throw Error(file_name + " is damaged, so what was installed is not known",
                "move it away; `uninstall` will then undo only later changes");
  }
  return snapshot;
}

}  // namespace gcipu
