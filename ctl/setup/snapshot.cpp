#include "ctl/setup/snapshot.hpp"

#include <algorithm>

#include "common/containers.hpp"
#include "common/error.hpp"
#include "common/json.hpp"
#include "common/text.hpp"

namespace gcipu {
namespace {

/// Version 2 adds "openings". Without any, version 1 is written, which earlier releases can read.
constexpr int format_version = 2;
constexpr std::array kind_names{"absent", "file", "folder", "symlink"};

/// A file's content is stored as hex, because JSON holds only UTF-8.
std::string from_hex(const std::string& text) {
  std::string bytes;
  for (size_t at = 0; at < text.size(); at += 2) {
    bytes += static_cast<char>(std::stoi(text.substr(at, 2), nullptr, 16));
  }
  return bytes;
}

std::vector<Prefix> read_prefixes(const Json& list) {
  std::vector<Prefix> prefixes;
  for (const Json& item : list) prefixes.push_back(Prefix::parse(item.get<std::string>()).value());
  return prefixes;
}

Snapshot read_snapshot(const Json& file) {
  Snapshot snapshot{.members = file.at("members").get<std::set<std::string>>()};
  for (const Json& item : file.at("paths")) {
    const auto* name = std::ranges::find(kind_names, item.at("kind").get<std::string>());
    if (name == kind_names.end()) throw std::out_of_range("unknown kind");
    snapshot.paths[item.at("path")] = {
        static_cast<Snapshot::Entry::Kind>(name - kind_names.begin()), from_hex(item.at("content")),
        item.at("mode"), item.at("owner"), item.at("group")};
  }
  for (const Json& item : file.at("links")) {
    const auto ours = read_prefixes(item.at("ours"));
    snapshot.links[item.at("name")] = {item.at("up"),
                                       item.at("mtu"),
                                       read_prefixes(item.at("addresses")),
                                       {ours.begin(), ours.end()}};
  }
  if (const Json& service = file.at("service"); !service.is_null()) {
    snapshot.service = {service.at("enabled"), service.at("active"), service.at("vendors")};
  }
  for (const Json& item : file.at("nat_rules")) {
    snapshot.nat_rules.push_back({item.at("words").get<Words>(), item.at("input")});
  }
  for (const Json& item : member(file, "openings")) {
    snapshot.openings.push_back({item.at("firewall"), item.at("rule").get<Words>()});
  }
  return snapshot;
}

}  // namespace

void Snapshot::absorb(const Snapshot& later) {
  paths.insert(later.paths.begin(), later.paths.end());
  members.insert(later.members.begin(), later.members.end());
  for (const auto& [name, link] : later.links) {
    links.try_emplace(name, link).first->second.ours.insert(link.ours.begin(), link.ours.end());
  }
  if (!service) service = later.service;
  for (const Command& rule : later.nat_rules) {
    if (!contains(nat_rules, rule)) nat_rules.push_back(rule);
  }
  for (const Opening& opening : later.openings) {
    if (!contains(openings, opening)) openings.push_back(opening);
  }
}

std::string format_snapshot(const Snapshot& snapshot) {
  Json file{{"version", snapshot.openings.empty() ? 1 : format_version},
            {"service", nullptr},
            {"members", snapshot.members},
            {"links", Json::array()},
            {"paths", Json::array()},
            {"nat_rules", Json::array()}};
  if (const auto& service = snapshot.service) {
    file["service"] = {
        {"enabled", service->enabled}, {"active", service->active}, {"vendors", service->vendors}};
  }
  for (const auto& [name, link] : snapshot.links) {
    file["links"].push_back({{"name", name},
                             {"up", link.up},
                             {"mtu", link.mtu},
                             {"addresses", link.addresses},
                             {"ours", link.ours}});
  }
  for (const auto& [path, entry] : snapshot.paths) {
    file["paths"].push_back({{"path", path},
                             {"kind", kind_names.at(static_cast<size_t>(entry.kind))},
                             {"mode", entry.mode},
                             {"owner", entry.owner},
                             {"group", entry.group},
                             {"content", to_hex(entry.content)}});
  }
  for (const Command& rule : snapshot.nat_rules) {
    file["nat_rules"].push_back({{"words", rule.words}, {"input", rule.input}});
  }
  for (const Opening& opening : snapshot.openings) {
    file["openings"].push_back({{"firewall", opening.firewall}, {"rule", opening.rule}});
  }
  return to_text(file, 1) + "\n";
}

Snapshot parse_snapshot(const std::string& file_name, const std::string& text) {
  const Json file = parse_json(text).value_or(Json());
  if (member(file, "version").is_number() && member(file, "version") > format_version) {
    throw Error(file_name + " is from a later release", "install that release again");
  }
  try {
    return read_snapshot(file);
  } catch (const std::exception&) {
    throw Error(file_name + " is damaged, so what was installed is not known",
                "move it away; `uninstall` will then undo only later changes");
  }
}

}  // namespace gcipu
