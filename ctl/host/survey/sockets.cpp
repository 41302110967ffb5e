#include "ctl/host/survey/sockets.hpp"

#include <arpa/inet.h>

#include <filesystem>
#include <map>
#include <thread>

#include "common/files/peek.hpp"
#include "common/text/text.hpp"

namespace gcipu {
namespace {

constexpr std::string_view established = "01";
constexpr std::string_view listening = "0A";

struct SocketEnd {
  /// It is in hexadecimal and network order, as /proc/net/if_inet6 has it.
  std::string address;
  uint16_t port = 0;

  explicit SocketEnd(const std::string& field) {
    const auto parts = split(field, ':');
    for (size_t at = 0; at < parts.at(0).size(); at += 8) {
      const auto word = static_cast<uint32_t>(std::stoul(parts[0].substr(at, 8), nullptr, 16));
      address += fmt::format("{:08x}", ntohl(word));
    }
    port = static_cast<uint16_t>(std::stoul(parts.at(1), nullptr, 16));
  }

  /// This also reads an IPv4 address that is mapped into IPv6.
  Ipv4 ipv4() const {
    if (address.size() != 8 && !address.starts_with("00000000000000000000ffff")) return {};
    return {static_cast<uint32_t>(std::stoul(address.substr(address.size() - 8), nullptr, 16))};
  }
};

struct Socket : SocketEnd {
  SocketEnd peer;
  std::string state;
  std::string inode;
};

std::vector<Socket> read_sockets(const std::string& protocol) {
  std::vector<Socket> sockets;
  for (const char* family : {"", "6"}) {
    for (const std::string& line :
         lines_of(peek(fmt::format("/proc/net/{}{}", protocol, family)))) {
      const auto fields = words_in(line);
      if (fields.size() < 10 || !fields[0].ends_with(':')) continue;
      sockets.push_back({SocketEnd(fields[1]), SocketEnd(fields[2]), fields[3], fields[9]});
    }
  }
  return sockets;
}

/// Maps each socket's inode to the /proc folder of a process that holds it.
std::map<std::string, std::string> socket_holders() {
  std::map<std::string, std::string> holders;
  for (const std::string& pid : names_in("/proc")) {
    if (!parse_integer(pid)) continue;
    const std::string folder = "/proc/" + pid;
    for (const std::string& fd : names_in(folder + "/fd")) {
      std::error_code gone;
      const std::string target =
          std::filesystem::read_symlink(fmt::format("{}/fd/{}", folder, fd), gone);
      if (target.starts_with("socket:[")) holders[target.substr(8, target.size() - 9)] = folder;
    }
  }
  return holders;
}

std::string service_of(const std::string& folder) {
  for (const std::string& line : lines_of(peek(folder + "/cgroup"))) {
    if (line.find("/system.slice/") != std::string::npos && line.ends_with(".service"))
      return printable(split(line, '/').back());
  }
  return {};
}

}  // namespace

std::vector<Listener> listeners_on(const std::string& protocol, uint16_t port) {
  auto sockets = read_sockets(protocol);
  std::erase_if(sockets, [&](const Socket& s) {
    return s.port != port || (protocol == "tcp" && s.state != listening);
  });
  if (sockets.empty()) return {};
  const auto holders = socket_holders();
  std::vector<Listener> listeners;
  for (const Socket& socket : sockets) {
    const std::string* folder = find_value(holders, socket.inode);
    const std::string program = folder != nullptr ? printable(peek(*folder + "/comm")) : "";
    const auto list_in = [&](const char* file) {
      std::vector<std::string> items = split(folder != nullptr ? peek(*folder + file) : "", '\0');
      if (items.back().empty()) items.pop_back();
      return items;
    };
    listeners.push_back({socket.ipv4(), program.empty() ? "a program" : program,
                         list_in("/cmdline"), folder != nullptr ? service_of(*folder) : "",
                         list_in("/environ")});
  }
  return listeners;
}

std::set<Ipv4> connected_peers(uint16_t port) {
  const auto look = [&] {
    return filtered(read_sockets("tcp"), [&](const Socket& socket) {
      return socket.state == established && socket.peer.port == port;
    });
  };
  const std::vector<Socket> before = look();
  if (before.empty()) return {};
  // The daemon's own check of a port is a connection too, but it is closed at once.
  std::this_thread::sleep_for(std::chrono::milliseconds(500));
  std::set<Ipv4> peers;
  for (const Socket& socket : look()) {
    if (find_by(before, &Socket::inode, socket.inode) != nullptr) peers.insert(socket.peer.ipv4());
  }
  return peers;
}

std::set<std::string> links_with_ssh(const KernelView& kernel) {
  const auto holders = socket_holders();
  const auto ipv6_addresses = lines_of(peek("/proc/net/if_inet6"));
  std::set<std::string> links;
  for (const Socket& socket : read_sockets("tcp")) {
    if (socket.state != established) continue;
    const std::string* folder = find_value(holders, socket.inode);
    const bool is_sshd = folder != nullptr && peek(*folder + "/comm").starts_with("sshd");
    if (socket.port != 22 && !is_sshd) continue;
    for (const KernelLink& link : kernel.links) {
      if (find_by(link.addresses, &Prefix::address, socket.ipv4())) links.insert(link.name);
    }
    for (const std::string& line : ipv6_addresses) {
      if (line.starts_with(socket.address + " ")) links.insert(words_in(line).back());
    }
  }
  return links;
}

}  // namespace gcipu
