#include "ctl/host/backup/old_links.hpp"

#include <net/if_arp.h>
#include <netinet/if_ether.h>
#include <netinet/in.h>
#include <netpacket/packet.h>
#include <sys/socket.h>

#include <cstring>

#include "common/files/fd.hpp"
#include "common/text/json_codec.hpp"
#include "common/text/text.hpp"
#include "ctl/base/system/timekeeper.hpp"

namespace gcipu {
namespace {

Fd open_for(uint16_t protocol) {
  return Fd(
      check_syscall(socket(AF_PACKET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, htons(protocol)),
                    "listen for the machines"));
}

/// The sender's address is 0.0.0.0, as in RFC 5227, so no neighbour's cache changes.
void send_arp_probe(const Fd& arp, const KernelLink& link, Ipv4 target) {
  ether_arp probe{
      {htons(ARPHRD_ETHER), htons(ETH_P_IP), ETH_ALEN, sizeof target.value, htons(ARPOP_REQUEST)}};
  const uint32_t address = htonl(target.value);
  std::memcpy(probe.arp_sha, link.mac.bytes.data(), ETH_ALEN);
  std::memcpy(probe.arp_tpa, &address, sizeof address);
  sockaddr_ll to{.sll_family = AF_PACKET,
                 .sll_protocol = htons(ETH_P_ARP),
                 .sll_ifindex = link.index,
                 .sll_halen = ETH_ALEN};
  std::memset(to.sll_addr, 0xff, ETH_ALEN);
  // A link with no carrier yet is asked again in a moment.
  sendto(arp.get(), &probe, sizeof probe, 0, reinterpret_cast<const sockaddr*>(&to), sizeof to);
}

/// Adds the sender of each waiting frame, with the index of the link that it came on.
void take_senders(const Fd& listener, std::map<Mac, int>& senders) {
  constexpr int most_frames = 4096;
  sockaddr_ll from{};
  for (int frames = 0; frames < most_frames; ++frames) {
    socklen_t size = sizeof from;
    char byte = 0;
    if (recvfrom(listener.get(), &byte, 1, 0, reinterpret_cast<sockaddr*>(&from), &size) < 0)
      return;
    Mac sender;
    std::memcpy(sender.bytes.data(), from.sll_addr, ETH_ALEN);
    // A frame for a VLAN that the host does not have is marked like this.
    if (from.sll_pkttype != PACKET_OTHERHOST) senders[sender] = from.sll_ifindex;
  }
}

void rename_link(Json& value, const LinkNames& names) {
  if (!value.is_string()) return;
  if (const std::string* name = find_value(names, std::string(trim(value.get<std::string>()))))
    value = *name;
}

void rename_in_list(Json& file, const char* list, const char* key, const LinkNames& names) {
  if (!member(file, list).is_array()) return;
  for (Json& item : file[list]) {
    if (item.contains(key)) rename_link(item[key], names);
  }
}

}  // namespace

std::vector<OldLink> old_links_in(const Json& state) {
  std::vector<OldLink> links;
  for (const Json& link : member(state, "links"))
    links.push_back({string_member(link, "name"), string_member(link, "role") == "management"});
  for (const Json& binding : member(state, "bindings")) {
    OldLink* link = find_by(links, &OldLink::name, string_member(binding, "link"));
    if (link != nullptr)
      link->parts[decode<Mac>(member(binding, "mac"))] = decode<Ipv4>(member(binding, "address"));
  }
  for (const Json& unit : member(state, "units")) {
    OldLink* link = find_by(links, &OldLink::name, string_member(unit, "link"));
    const int number = decode<int>(member(unit, "unit"));
    if (link != nullptr && (link->unit == 0 || number < link->unit)) link->unit = number;
  }
  std::ranges::stable_sort(links, {}, [](const OldLink& link) {
    return std::pair{!link.is_management, link.unit};
  });
  return links;
}

LinkNames listen_for_parts(const std::vector<OldLink>& links,
                           const std::vector<KernelLink>& candidates,
                           std::chrono::duration<double> limit) {
  constexpr size_t probes_per_link = 8;
  const Fd arp = open_for(ETH_P_ARP);
  const Fd ip = open_for(ETH_P_IP);
  LinkNames found;
  std::vector<KernelLink> free = candidates;
  size_t round = 0;
  const auto has_found_all = [&] {
    std::map<Mac, int> senders;
    take_senders(arp, senders);
    take_senders(ip, senders);
    bool is_done = true;
    for (const OldLink& link : links) {
      size_t position = 0;
      for (const auto& [mac, address] : link.parts) {
        if (found.contains(link.name)) break;
        if (const KernelLink* home =
                find_by(free, &KernelLink::index, value_or_empty(senders, mac))) {
          found[link.name] = home->name;
          free.erase(free.begin() + (home - free.data()));
        } else if ((position++ + round * probes_per_link) % link.parts.size() < probes_per_link) {
          for (const KernelLink& candidate : free) send_arp_probe(arp, candidate, address);
        }
      }
      is_done = is_done && (link.parts.empty() || found.contains(link.name));
    }
    ++round;
    return is_done;
  };
  poll_until(limit, has_found_all, std::chrono::milliseconds(500));
  return found;
}

void rename_in_settings(Json& settings, const LinkNames& names) {
  rename_link(settings["mgmt"], names);
  // Going through a string visits the string itself.
  for (Json& name : settings["rnic"]) rename_link(name, names);
  rename_in_list(settings, "units", "link", names);
  if (!member(settings, "slices").is_object()) return;
  Json slices = Json::object();
  for (const auto& slice : settings["slices"].items()) {
    Json name = slice.key();
    rename_link(name, names);
    slices[name.get<std::string>()] = slice.value();
  }
  settings["slices"] = slices;
}

void rename_in_state(Json& state, const LinkNames& names) {
  for (const char* list : {"retiring", "bindings", "units", "pins"})
    rename_in_list(state, list, "link", names);
  rename_in_list(state, "links", "name", names);
  rename_in_list(state, "units", "home_link", names);
  rename_in_list(state, "devices", "cable", names);
  state["hardware"] = Json::array();
  // Addresses may have been given out since the backup was made.
  for (Json& link : state["links"]) link.erase("swept");
}

}  // namespace gcipu
